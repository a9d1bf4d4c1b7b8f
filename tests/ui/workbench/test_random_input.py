"""Random keys, pastes, clicks and resizes, while the model keeps asking for things."""

import os
import random

import pytest

from bob_tui.protocol.asks import Approval, Field, Form
from bob_tui.protocol.proposals import Command, Reason, Rule
from tests.support.replies import Reply
from tests.support.workbench import DOWN, SHIFT_TAB, UP, ask, command, pasted, ready

STEPS = int(os.environ.get("RANDOM_INPUT_STEPS", "120"))
SEEDS = range(int(os.environ.get("RANDOM_INPUT_SEEDS", "1")))
# Not Ctrl+T, which gives keys to a shell, nor Ctrl+C or /quit, which end the run.
KEYS = [
    *"yneracbzxjkqgG?vsu[]{} \r\r\r\r\t\t\n\x7f@가ㅛ",
    *"\x04\x0b\x0c\x0e\x0f\x10\x12\x12\x15\x15\x17\x18\x19\x1f",
    *(UP, DOWN, SHIFT_TAB, "\x1b[C", "\x1b[D", "\x1b[5~", "\x1b[6~", "\x1b[H", "\x1b[F"),
    *(f"\x15/{name}\r" for name in ("help", "tasks", "mode", "theme", "plan", "back", "resume")),
    *(pasted(text) for text in ("", "[/x] [b\x1b[2J\u202e", "row\r\n" * 300, "w" * 900, "\t\n")),
    "\x15Go on\r",
]
CALLS = [
    command("echo '[/x]'; cat <<END\n" + "line\n" * 40 + "END"),
    [("write_file", {"path": "[b.py", "content": "one\n\ttwo\x1b[K\n"})],
    [("update_todo_list", {"todos": "[x] one\n[-] [/x] two\n[ ] 셋 " * 3})],
    [
        (
            "ask_followup_question",
            {"question": "[b?", "suggestions": ["a", ""], "allow_multiple": True},
        )
    ],
    [("start_subtask", {"title": "[sub", "message": "Go"})],
    [("spawn_subagent", {"name": "explore", "description": "Look"})],
    [],
    [],
]
FORM = Form("[b", "", (Field("a", ""), Field("b", "B", "choice"), Field("c", "C", "text", "\n")))
APPROVAL = Approval(
    (), Command("[b\r\n" * 30), (Reason("[/x]", (1, 9)),), (Rule("edit", "[b"),) * 2
)


@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_that_a_user_does_crashes_the_app(app, model, monkeypatch, seed):
    user, agent = random.Random(seed), random.Random(seed)
    model.responder = lambda request: Reply("Some **text**.", agent.choice(CALLS))
    monkeypatch.setenv("EDITOR", "true")
    monkeypatch.setenv("SHELL", "/bin/true")
    monkeypatch.setattr("bob_tui.ui.commands.palette.command_entries", lambda state: [])
    async with app(deny_commands="echo", max_turns=4) as ui:
        await ready(ui)
        ui.app.submit = only_harmless(ui.app.submit)
        for _ in range(STEPS):
            roll, (width, height) = user.random(), ui.app.size
            if roll < 0.02:
                await ui.pilot.resize_terminal(user.randint(1, 160), user.randint(1, 50))
            elif roll < 0.04:
                ask(ui, user.choice([FORM, APPROVAL]))
            elif roll < 0.09:
                place = f"{user.randint(1, width)};{user.randint(1, height)}"
                await ui.type(f"\x1b[<0;{place}M\x1b[<0;{place}m\x1b[<65;{place}M")
            elif roll < 0.22:
                ui.app.simulate_key("escape")
            else:
                await ui.type("".join(user.choices(KEYS, k=user.randint(1, 3))))
            assert ui.app.is_running and ui.app.return_code is None
            assert "\x1b" not in ui.text and "\u202e" not in ui.text


def only_harmless(submit):
    """Completion can turn stray letters into a command that leaves, or that looks for models."""
    barred = ("/quit", "/detach", "/model", "/create-pr", "/mcp")
    return lambda draft: None if draft.text.startswith(barred) else submit(draft)
