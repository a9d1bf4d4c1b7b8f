"""Terminals disagree on how wide some glyphs are. The text around those must not suffer."""

import contextlib
import os
import random
import subprocess
from pathlib import Path

import pytest
from pyghostty import Terminal
from rich.cells import cell_len
from rich.color import ColorSystem
from rich.segment import Segment

from bob_tui.ui.display.cells import cells_of
from bob_tui.ui.display.painter import Painter
from tests.support.programs import needs
from tests.support.screen import wait_until

WIDTH, HEIGHT = 48, 12
AGREED = ["alpha", "be ta", " " * 12, "x", "한글", "日本語", "e\u0301", "│", "🙂", "✅"]
DISPUTED = [
    *("👨\u200d👩\u200d👧", "👨\u200d│", "❤\ufe0f", "1\ufe0f\u20e3", "👍🏽", "🇰🇷", "🇰", "🫨"),
    *("☰", "䷀", "\u00ad", "\u1112\u1161\u11ab", "हिन्दी", "น้ำ", "\ue0b0", "\u0378"),
]


def frames(seed, words):
    """Random changes and scrolls: each frame, and the rows that it is meant to leave."""
    chance, painter = random.Random(seed), Painter()
    painter.resize(WIDTH, HEIGHT)

    def some_row():
        text = ""
        while cell_len(longer := f"{text}{chance.choice(words)} ") < WIDTH - 8:
            text = longer
        return f"{text}{' ' * (WIDTH - 4 - cell_len(text))}│{chance.randrange(100, 999)}"

    rows = [some_row() for _ in range(HEIGHT)]
    for _ in range(15):
        if distance := chance.randrange(3):
            rows[1:] = [*rows[1 + distance :], *(some_row() for _ in range(distance))]
        rows[chance.randrange(HEIGHT)] = some_row()
        for y, row in enumerate(rows):
            painter.put(0, y, cells_of([Segment(row)], ColorSystem.TRUECOLOR))
        yield painter.frame((0, 0)), rows


@contextlib.contextmanager
def emulator(modes=""):
    terminal = Terminal(WIDTH, HEIGHT)
    terminal.feed(f"\x1b[?1049h\x1b[?7l{modes}")
    yield lambda frame: terminal.feed(frame) or terminal.text()


def joining_emulator():
    return emulator("\x1b[?2027h")


@contextlib.contextmanager
def tmux():
    program = ["tmux", "-u", "-S", f"{os.environ['TMPDIR']}/tmux", "-f", os.devnull]

    def run(*words):
        environment = os.environ | {"LC_ALL": "C.UTF-8"}
        return subprocess.check_output([*program, *words], env=environment).decode()

    def show(frame):
        mark = str(next(marks))
        terminal.write_bytes(f"\x1b[?7l{frame}\x1b]2;{mark}\x07".encode())
        wait_until(lambda: run("display", "-p", "#{pane_title}").strip() == mark)
        return run("capture-pane", "-p")

    marks = iter(range(1000))
    size = ("-x", str(WIDTH), "-y", str(HEIGHT))
    terminal = Path(run("new", "-dP", "-F", "#{pane_tty}", *size, "cat").strip())
    try:
        yield show
    finally:
        run("kill-server")


TERMINALS = [emulator, joining_emulator, pytest.param(tmux, marks=needs("tmux"))]


@pytest.mark.parametrize("terminal", TERMINALS)
def test_wide_and_combining_text_is_shown_as_it_was_composed(terminal, home):
    with terminal() as show:
        for frame, rows in frames(1, AGREED):
            assert show(frame).splitlines() == rows


@pytest.mark.parametrize("terminal", TERMINALS)
def test_glyphs_of_disputed_width_leave_no_litter_and_harm_no_neighbour(terminal, home):
    def letters(rows):
        return ["".join(filter(str.isascii, row)).replace("1", "").split() for row in rows]

    with terminal() as show:
        for frame, rows in frames(2, AGREED + DISPUTED):
            shown = show(frame).splitlines()
            assert letters(shown) == letters(rows)
            assert [row[-4:] for row in shown] == [row[-4:] for row in rows]


@pytest.mark.parametrize("terminal", TERMINALS[1:])
def test_a_flag_is_whole_and_half_a_family_swallows_nothing(terminal, home):
    painter = Painter()
    painter.resize(WIDTH, HEIGHT)
    row = [Segment("🇰🇷 👨\u200d"), Segment("│end")]
    painter.put(0, 0, cells_of(row, ColorSystem.TRUECOLOR))
    with terminal() as show:
        assert show(painter.frame((0, 0))).strip() == "🇰🇷 👨│end"
