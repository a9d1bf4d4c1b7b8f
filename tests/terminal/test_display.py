import random

import pytest
from rich.cells import cell_len

from bob_tui.protocol.terminal import (
    RGB,
    SHELL,
    FrameDrawn,
    Look,
    OpenShell,
    PasteText,
    TerminalFrame,
    WatchTerminal,
)
from bob_tui.terminal.display import Display
from bob_tui.terminal.process import Size
from tests.support.agent import until
from tests.support.terminal import picture, running_in


def display_of(text, size=(20, 4)):
    display = Display(Size(*size), lambda reply: None)
    display.emulator.feed(text.encode())
    return display


def test_a_frame_holds_colours_wide_characters_and_the_cursor():
    display = display_of(
        "\x1b[1;31m가\x1b[0;38;2;1;2;3me\u0301\x1b[0m👩‍💻\r\n\x1b[48;2;4;5;6m\x1b[K"
    )
    frame = display.frame("1")
    assert frame.rows[0] == (
        ("가", 1, -1, Look.BOLD),
        ("e\u0301", RGB | 0x010203, -1, 0),
        ("👩‍💻", -1, -1, 0),
    )
    assert frame.rows[1] == ((" " * 20, -1, RGB | 0x040506, 0),)
    assert frame.cursor == (0, 1)


def test_only_changed_rows_are_sent_again():
    display = display_of("one\r\ntwo")
    display.frame("1")
    display.emulator.feed(b"!")
    assert display.frame("1").rows == {1: (("two!", -1, -1, 0),)}
    display.forget_frames()
    assert len(display.frame("1").rows) == 4


def test_the_view_and_the_selection_stay_on_their_text_while_output_goes_on():
    display = display_of("".join(f"row {n}\r\n" for n in range(5000)))
    display.viewport.scroll(-4000)
    display.viewport.select_from(4, 0)
    display.viewport.select_to(2, 1)
    display.emulator.feed(b"more\r\n" * 50)
    frame = display.frame("1")
    assert frame.below == 4050 and picture([frame]).startswith("row 997 ")
    assert [run[3] for run in frame.rows[1]] == [Look.SELECTED, 0]
    assert display.viewport.copy() == "997\nrow"


def test_catching_up_with_a_flood_leaves_no_gap_in_the_scrollback():
    display = display_of("earlier\r\n", size=(120, 10))
    display.catch_up(bytearray(b"".join(b"%d\r\n" % n for n in range(100_000))))
    rows = display.emulator.text().split()
    assert len(rows) > 9000 and rows == [str(n) for n in range(100_000 - len(rows), 100_000)]


def test_rows_are_selected_by_keyboard_and_wrapped_lines_are_copied_whole():
    display = display_of("first\r\n" + "w" * 30 + "\r\n" + "a\r\n" * 4)
    for step, extend in [(0, False), (-4, False), (-1, True)]:
        display.viewport.select_rows(step, extend)
    assert display.viewport.copy() == "w" * 30
    assert display.viewport.top == 1


@pytest.mark.parametrize(
    ("modes", "key", "text", "sent"),
    [
        ("", "가", "가", "가"),
        ("", "A", "A", "A"),
        ("", "enter", "\r", "\r"),
        ("", "shift+enter", "", "\r"),
        ("", "ctrl+j", "\n", "\n"),
        ("", "tab", "\t", "\t"),
        ("", "shift+tab", "", "\x1b[Z"),
        ("", "backspace", "\x08", "\x7f"),
        ("", "escape", "\x1b", "\x1b"),
        ("", "ctrl+left_square_bracket", "", "\x1b"),
        ("", "ctrl+c", "", "\x03"),
        ("", "ctrl+at", "", "\0"),
        ("", "ctrl+@", "\0", "\0"),
        ("", "ctrl+space", "", "\0"),
        ("", "ctrl+backslash", "\x1c", "\x1c"),
        ("", "ctrl+underscore", "\x1f", "\x1f"),
        ("", "ctrl+circumflex_accent", "\x1e", "\x1e"),
        ("", "alt+d", "d", "\x1bd"),
        ("", "alt+full_stop", "", "\x1b."),
        ("", "up", "", "\x1b[A"),
        ("\x1b[?1h", "up", "", "\x1bOA"),
        ("", "ctrl+left", "", "\x1b[1;5D"),
        ("", "pagedown", "", "\x1b[6~"),
        ("", "delete", "", "\x1b[3~"),
        ("", "f5", "", "\x1b[15~"),
        ("\x1b[>1u", "shift+enter", "", "\x1b[13;2u"),
        ("", "max_value", "", ""),
        ("", "no such key", "", ""),
    ],
)
def test_keys_are_sent_as_the_program_asked(modes, key, text, sent):
    assert display_of(modes).keyboard.key(key, text) == sent.encode()


def test_a_paste_is_bracketed_on_request_and_cannot_end_its_bracket():
    assert display_of("").keyboard.paste("a\r\nb") == b"a\rb"
    pasted = display_of("\x1b[?2004h").keyboard.paste("a\x1b[201~\nb")
    assert pasted == b"\x1b[200~a [201~\nb\x1b[201~"


def test_the_mouse_goes_only_to_a_program_that_asked_for_it():
    assert display_of("").keyboard.mouse("press", 1, 3, 2) == b""
    keyboard = display_of("\x1b[?1002;1006h").keyboard
    assert keyboard.mouse("press", 1, 3, 2) == b"\x1b[<0;4;3M"
    assert keyboard.mouse("release", 3, 3, 2) == b"\x1b[<2;4;3m"
    assert keyboard.mouse("press", 4, 0, 0) == b"\x1b[<64;1;1M"


@pytest.mark.parametrize("seed", range(8))
def test_frames_add_up_to_the_screen_whatever_happens(seed):
    chance, display, frames = random.Random(seed), display_of(""), []
    pieces = [
        "가",
        "é",
        "word ",
        "\r\n",
        "\t",
        "\x1b[41m",
        "\x1b[m",
        "\x1b[2J",
        "\x1b[K",
        "\x1b[3J",
    ]
    pieces += ["\x1b[?1049h", "\x1b[?1049l", "\x1b[2;3H", "\x1b[2P", "\x1b[L", "\x1bc", "\r\n" * 9]
    view, point = display.viewport, lambda: (chance.randint(-3, 40), chance.randint(-3, 12))
    steps = [
        lambda: display.emulator.feed("".join(chance.choices(pieces, k=12)).encode()),
        lambda: display.emulator.resize(chance.randint(2, 30), chance.randint(1, 9)),
        lambda: view.scroll(chance.randint(-20, 20)),
        lambda: view.select_from(*point()),
        lambda: view.select_to(*point()),
        lambda: view.select_around(*point(), chance.choice(["word", "line"])),
        lambda: view.select_rows(chance.randint(-30, 30), chance.random() < 0.5),
        view.copy,
        view.follow,
    ]
    for _ in range(600):
        chance.choice([*steps, steps[0], steps[0]])()
        frames = [*frames, display.frame("1")]
        if chance.random() < 0.1:
            display.forget_frames()
            whole = display.frame("1")
            seen = {y: row for frame in frames for y, row in frame.rows.items() if y < whole.height}
            assert seen == whole.rows
            widths = [cell_len(row) for row in picture([whole]).split("\n")]
            assert max(widths) <= display.emulator.columns
            frames = [whole]


async def test_a_front_end_that_does_not_draw_gets_one_frame_and_then_the_latest(agent, ws):
    job = agent.session.jobs.start("read; seq 200000", ws, "agent")
    await agent.request(WatchTerminal(job.id, 80, 10))
    await until(lambda: agent.of(TerminalFrame))
    job.send(b"\r")
    await job.until(lambda: not job.alive)
    assert len(agent.of(TerminalFrame)) == 1
    await agent.request(FrameDrawn())
    await until(lambda: "200000" in picture(agent.events))


async def test_a_programs_query_is_answered_with_nobody_watching(agent, ws):
    job = agent.session.jobs.start(r"read -sdR -p $'ab\e[6n' at; echo ${at#*[}", ws, "agent")
    await job.until(lambda: not job.alive)
    assert job.transcript.take() == "ab1;3"


async def test_the_users_shell_keeps_its_settings_and_ends_with_the_session(agent, ws, monkeypatch):
    monkeypatch.setenv("PAGER", "my-pager")
    await agent.request(OpenShell(120, 40))
    await agent.request(WatchTerminal(SHELL, 50, 7, entered=True))
    await agent.request(PasteText(SHELL, "echo $PAGER $(stty size)\n"))
    await until(lambda: "my-pager 7 50" in agent.session.jobs.recent_text())
    assert not agent.session.busy
    agent.session.jobs.find(SHELL).send(b"sleep 92 &\r")
    await until(lambda: "sleep 92" in running_in(ws))
    assert agent.session.busy
    assert "no job" in (await agent.call("manage_job", job_id=SHELL)).text
    await agent.close()
    assert not running_in(ws)
