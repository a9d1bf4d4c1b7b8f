import os

from bob_tui.store.sessions import list_sessions, load_state
from tests.support.project import put
from tests.support.screen import wait_until


def test_what_the_editor_had_saved_is_the_draft_after_a_hang_up(screen, ws):
    put(ws, "editor.sh", 'echo "A long thought" > "$1"; echo Saved; read line; exit 1')
    ui = screen(VISUAL=f"sh {ws}/editor.sh")
    ui.shows("plan first")
    ui.type("/mode ask\r")
    ui.shows("Ask about the code")
    ui.type("\x07")
    ui.shows("Saved")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), ui.process.fd)  # Closes the terminal, and sends nothing.
    ui.process.wait()
    wait_until(lambda: not any(info.running for info in list_sessions(ws)))
    drafts = [load_state(info.id).view.get("draft") for info in list_sessions(ws)]
    assert drafts == ["A long thought"]
