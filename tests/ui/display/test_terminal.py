import base64
import os
import signal
import subprocess
import sys
import termios
from pathlib import Path

import psutil
import pytest

from tests.support.programs import needs
from tests.support.screen import wait_until

HERE = Path(__file__).parent
PROGRAM = f"{sys.executable} {HERE / 'echo_app.py'}"
F2, F3, F4, F5 = "\x1bOQ", "\x1bOR", "\x1bOS", "\x1b[15~"
ALTERNATE_SCREEN, CURSOR, WRAP, MOUSE, PASTE = 1049, 25, 7, 1006, 2004


@pytest.fixture
def start(screen):
    def started(script=f"exec {PROGRAM}", *options, wait="ready"):
        root = str(HERE.parents[2])
        arguments = (*options, "-c", script) if script else options
        shown = screen(*arguments, program="bash", size=(80, 24), PYTHONPATH=root, PS1="shell>")
        shown.shows(wait)
        return shown

    return started


def is_restored(screen):
    modes = [screen.terminal.mode(mode) for mode in (CURSOR, WRAP, ALTERNATE_SCREEN, MOUSE, PASTE)]
    cooked = termios.tcgetattr(screen.process.fd)[3] & termios.ICANON
    return modes == [True, True, False, False, False] and cooked


def test_keys_as_a_bad_link_delivers_them(start):
    screen = start()
    data = "파일 열기\r".encode()
    screen.type(data[:-2])
    screen.shows("파일 열")
    screen.type(data[-2:] + b"a\x1b[M\x20\xa0\x28\xfeb\x1b\r")
    screen.shows("sent(ab)")
    assert screen.text.split()[1:5] == ["sent(파일", "열기)", "<esc>", "sent(ab)"]
    assert screen.output.count(b"\x1b[?1006h") == 2
    assert b"\x07\x1b[2J" not in screen.output


@pytest.mark.parametrize(("keys", "shown"), [("early\r", "sent(early)"), ("early\rtwo", "two")])
def test_a_line_typed_before_the_app_is_up_is_sent_but_not_two(start, ws, keys, shown):
    screen = start(f"echo slow; until [ -e go ]; do sleep 0.02; done; exec {PROGRAM}", wait="slow")
    screen.type(keys)
    screen.shows("early")
    (ws / "go").touch()
    screen.shows("ready")
    screen.shows(shown)
    assert ("sent" in screen.text) == ("sent" in shown)


def test_the_cursor_is_at_the_caret_while_output_streams(start):
    screen = start()
    screen.type("가a나" + F4)
    screen.shows("flood ends")
    screen.until(lambda: screen.terminal.cursor == (len("› ") + 5, 23))


def test_frames_are_dropped_until_the_terminal_has_caught_up_but_keys_echo(start):
    screen = start()
    screen.type("a")
    screen.shows("› a")
    answers = []
    screen.terminal.on_reply(answers.append)
    before = len(screen.output)
    screen.type(F4 + "b")
    screen.shows("› ab")
    assert len(screen.output) - before < 5_000
    screen.terminal.on_reply(screen.type)
    screen.type(b"".join(answers))
    screen.shows("flood ends")


@pytest.mark.parametrize("ending", ["\x11", F2, signal.SIGTERM, signal.SIGINT])
def test_the_terminal_is_restored_however_the_app_ends(start, ending):
    screen = start(f'{PROGRAM}; echo ended; read line; echo "[$line]"; read line')
    if isinstance(ending, str):
        screen.type(F4 + ending)
    else:
        psutil.Process(screen.process.pid).children()[0].send_signal(ending)
    screen.shows("ended")
    assert is_restored(screen)
    screen.type("clean\r")
    screen.shows("[clean]")


def test_a_terminal_that_vanishes_without_a_signal_is_a_hang_up(start, ws):
    screen = start(f"trap '' HUP; {PROGRAM}; echo $? > status")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), screen.process.fd)
    wait_until(lambda: (ws / "status").exists() and (ws / "status").read_text())
    assert (ws / "status").read_text() == "7\n"


def test_ctrl_z_gives_the_shell_back_and_fg_the_app_at_the_new_size(start):
    screen = start("", "--norc", "-i", wait="shell>")
    screen.type(f"sh -c '{PROGRAM}; true'\r")
    screen.shows("ready")
    screen.type("draft\x1a")
    screen.shows("Stopped")
    assert not screen.terminal.mode(ALTERNATE_SCREEN)
    assert not screen.terminal.mode(MOUSE)
    screen.resize(50, 10)
    screen.type("fg\r")
    screen.until(lambda: screen.text.split("\n")[9:] == ["› draft"])
    screen.type("\r\x11")
    screen.until(lambda: not screen.terminal.mode(ALTERNATE_SCREEN))


def test_ctrl_z_with_no_shell_carries_on_and_another_program_can_borrow_the_terminal(start):
    screen = start()
    screen.type("\x1a")
    screen.until(lambda: screen.output.count(b"\x1b[?1049h") == 2)
    screen.type(F3)
    screen.shows("outside")
    assert is_restored(screen)
    screen.type("\x03")
    screen.shows("ready")
    screen.type("back\r")
    screen.shows("sent(back)")


def test_copying_sends_the_text_to_the_terminal_with_input_and_output_piped(start):
    screen = start(f"echo | {PROGRAM} | cat")
    screen.type(F5)
    screen.shows("Sent 2 lines")
    assert b"\x1b]52;c;" + base64.b64encode("한 line\n\ttwo".encode()) in screen.output


@needs("tmux")
def test_copying_passes_through_tmux_as_it_is_set_by_default(start):
    tmux = ["tmux", "-S", f"{os.environ['TMPDIR']}/tmux", "-f", os.devnull]
    try:
        screen = start(f"exec {' '.join(tmux)} new '{PROGRAM}'")
        screen.type(F5)
        screen.until(lambda: base64.b64encode("한 line\n\ttwo".encode()) in screen.output)
    finally:
        subprocess.run([*tmux, "kill-server"], check=False)
