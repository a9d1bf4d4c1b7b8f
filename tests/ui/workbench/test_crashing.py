import sys

import pytest

CRASHING = """
import os, sys
from bob_tui.cli.main import main
from bob_tui.ui.app import BobApp

async def fail():
    key = os.environ["BOB_TUI_API_KEY"]
    raise RuntimeError("broken \\x1b[31m")

BobApp.submit = lambda app, draft: app.{how}
sys.exit(main())
"""


@pytest.mark.parametrize("how", ["run_worker(fail())", "call_later(fail)"])
def test_a_crash_shows_no_variables_and_says_how_to_get_back(screen, how):
    script = CRASHING.format(how=how)
    app = screen("-c", script, program=sys.executable, size=(200, 90), BOB_TUI_API_KEY="sk-hidden")
    app.shows("mention a file")
    app.type("Go\r")
    app.shows("To get back: bob-tui attach")
    assert app.exit_status() == 1
    assert "RuntimeError: broken ␛[31m" in app.text
    assert b"sk-hidden" not in app.output
