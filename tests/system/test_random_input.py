"""Random keys, pastes and resizes, with commands denied. `make soak` sends 20,000."""

import itertools
import os
import random
from pathlib import Path
from urllib.parse import urlsplit

from bob_tui.protocol.conversation import TurnEnded
from bob_tui.store.sessions import list_sessions, load_state
from tests.support import fence
from tests.support.model_server import Reply

INPUTS = 20_000 if os.environ.get("SOAK") else 600
SEED = int(os.environ.get("SEED", "1"))
# No `!`, after which random keys would be a command. The user's own shell is /bin/true.
KEYS = [
    *"abcdefghijklmnopqrstuvwxyzADGY0123 @/?[]{}*`#가ㅛ",
    *"\x04\x0b\x10\x14\x18\x19\x1d\x1f",
    *"yyyynnrrjjkk\r\r\r\r\r\r\t\t\t\n\x7f\x7f\x03\x07\x0c\x0e\x0f\x12\x12\x15\x17\x1b\x1b\x1b",
    *(f"\x1b[{end}" for end in ("A", "B", "C", "D", "H", "F", "Z", "3~", "5~", "6~")),
]
COMMANDS = (
    "help new resume rewind compact context mode permissions mcp skills jobs theme export plan "
    "tasks back model trust copy"
)
PASTES = [
    "[/x] [k=1, [b",
    "a\r\nb\r\n" * 200,
    "\x1b[3A\u202e\x00",
    "파일 열기 👩‍👩‍👧",
    "",
    "\t\n",
    "x" * 5000,
]
ANSWER = (
    "# Title [b\n\nSome `code` and 가나다.\n\n| a | b |\n|---|---|\n| 1 | [/x] |\n\n```py\nx = 1\n"
)

# Random keys can fill in the form for a new server, so Python may reach the scripted one alone.
FENCE = """\
import runpy
runpy.run_path({path!r})["Fence"](lambda attempt: None).ports = [{port}]
"""


def varied_replies(chance):
    numbers = itertools.count()

    def respond(request):
        rows = "".join(f"row {row} {chance.choice('aaab')}\t가\n" for row in range(40))
        question = {"question": "Which [b?", "suggestions": ["[/x]", "b"]}
        calls = [
            ("write_file", {"path": f"f{chance.randrange(3)} [b.py", "content": rows}),
            ("read_file", {"path": "f0 [b.py"}),
            ("execute_command", {"command": "touch marker"}),
            ("update_todo_list", {"todos": f"[-] Step [/x] {next(numbers)}\n[ ] 다음"}),
            ("ask_followup_question", question | {"allow_multiple": chance.random() < 0.5}),
            ("spawn_subagent", {"name": "explore", "description": "Look [b"}),
            ("start_subtask", {"title": "Part [/x]", "message": "Do it."}),
            ("end_subtask", {"summary": "Over."}),
            ("switch_mode", {"mode_id": "agent"}),
            ("read_file", {"path": "../[b\u202e"}),
        ]
        weights = [6, 2, 1, 1, 1, 1, 1, 2, 2, 1]
        chosen = chance.choices(calls, weights, k=chance.choice([0, 1, 1, 2]))
        return Reply(ANSWER, chosen, "Thinking [b", rate=500)

    return respond


def random_input(chance, size):
    kind = chance.random()
    if kind < 0.02:
        return f"\x1b[200~{chance.choice(PASTES)}\x1b[201~"
    if kind < 0.04:
        return f"\x15/{chance.choice(COMMANDS.split())}\r"
    if kind < 0.05:
        return chance.choice([b"\xfe", b"\x1b[M\x20\xa0\x28", b"\x1b[999;999R"])
    if kind < 0.09:
        place = f"{chance.choice([0, 0, 64, 65])};{chance.randint(1, size[0])};"
        rows = [chance.randint(1, size[1] - 1) for _ in range(2)]
        return f"\x1b[<{place}{rows[0]}M\x1b[<{place}{chance.choice(rows)}m"
    return chance.choice(KEYS)


def test_nothing_crashes(screen, model, ws, home):
    chance, size = random.Random(SEED), (120, 40)
    model.responder = varied_replies(random.Random(SEED))
    quiet = {"SHELL": "/bin/true", "EDITOR": "true", "BOB_TUI_KEEP_WARM_SECONDS": "60", "CI": ""}
    quiet["PYTHONPATH"] = str(home)
    (home / "sitecustomize.py").write_text(
        FENCE.format(path=fence.__file__, port=urlsplit(model.url).port)
    )

    def start(*more):
        app = screen("--disable-tool-groups", "execute", *more, "Begin.", size=size, **quiet)
        app.until(lambda: app.terminal.mode(1049) and model.requests)
        return app

    app = start()
    for _ in range(INPUTS):
        if chance.random() < 0.01:
            size = (chance.randint(2, 200), chance.randint(2, 60))
            app.resize(*size)
        else:
            app.type(random_input(chance, size))
        # Now and then the user pauses, so that dialogs open and take keys.
        app.idle(1.6 if chance.random() < 0.008 else 0.004)
        if not app.process.isalive():  # Ctrl+C twice quits.
            assert app.exit_status() == 0, app.output[-6000:].decode(errors="replace")
            app = start()
    assert b"Traceback" not in app.output
    assert "\u202e".encode() not in app.output
    assert [
        log.read_text() for log in Path(os.environ["TMPDIR"]).glob("*/*.log") if log.stat().st_size
    ] == []
    assert not (ws / "marker").exists()
    endings = [end for info in list_sessions() for end in load_state(info.id).recorded(TurnEnded)]
    assert endings
    assert [end.message for end in endings if "Internal error" in end.message] == []
