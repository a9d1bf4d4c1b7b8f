"""A scratch home and workspace with a scripted model, for benchmarks of the installed command."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

from tests.support.model_server import ModelServer, Reply
from tests.support.screen import BOB_TUI, Screen, model_environment


@contextlib.contextmanager
def scratch():
    """Gives the home, the workspace and the model, and sets this process's variables to match."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ModelServer() as model:
        home, workspace = Path(folder).resolve() / "home", Path(folder).resolve() / "ws"
        home.mkdir()
        workspace.mkdir()
        model.responder = lambda request: Reply("Hello.")
        for name in [name for name in os.environ if name.startswith(("XDG_", "BOB_TUI_"))]:
            del os.environ[name]
        os.environ.update(model_environment(model), HOME=str(home), TMPDIR=folder)
        os.environ.update(TERM="xterm-256color", BOB_TUI_KEEP_WARM_SECONDS="0")
        yield home, workspace, model


def seconds_until_typing_shows(workspace, *arguments):
    started = time.perf_counter()
    screen = Screen([BOB_TUI, *arguments], workspace, dict(os.environ))
    try:
        screen.until(lambda: b"\x1b[?1049h" in screen.output)
        screen.type("zqzq")
        screen.shows("zqzq")
        seconds = time.perf_counter() - started
        screen.type("\x03/quit\r")
        screen.exit_status()
    finally:
        screen.close()
    return seconds
