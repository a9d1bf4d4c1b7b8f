import pytest

from bob_tui.protocol.asks import Answered, Declined, Field, Filled, Form, Question
from tests.support.workbench import DOWN, ask, back_at_prompt, dialog


@pytest.mark.parametrize(
    ("several", "keys", "expected"),
    [
        (False, DOWN + "\r", Answered("Green")),
        (False, "neither\r", Answered("neither")),
        (True, f"\t{DOWN}{DOWN}\tand pink\r", Answered("Red\n[/x] Blue\nand pink")),
        (False, "\x18", Declined()),
    ],
)
async def test_a_question_takes_suggestions_or_own_words(app, several, keys, expected):
    async with app(size=(44, 12)) as ui:
        answer = ask(ui, Question("Which colour?", ("Red", "Green", "[/x] Blue"), several))
        await dialog(ui, "[/x] Blue")
        await ui.type(keys)
        assert await answer == expected


async def test_words_survive_putting_a_question_aside(app):
    async with app() as ui:
        answer = ask(ui, Question("Why?"))
        await dialog(ui, "Why?")
        await ui.type("because")
        await ui.press("escape")
        await back_at_prompt(ui)
        await ui.type("\x12")
        await dialog(ui, "because")
        await ui.send(" so")
        assert await answer == Answered("because so")


@pytest.mark.parametrize("size", [(100, 40), (44, 12)])
async def test_a_form_with_every_kind_of_field(app, size):
    fields = (
        Field("name", "Name", required=True),
        Field("key", "Key", "secret"),
        Field("body", "Body", "text", "one"),
        Field("size", "Size", "choice", "M", ("S", "M", "L")),
        Field("tags", "Tags", "choices", ("a",), ("a", "b")),
        Field("draft", "Draft", "switch", True),
    )
    async with app(size=size) as ui:
        answer = ask(ui, Form("Details", "Please fill in.", fields, "save"))
        await dialog(ui, "Name")
        await ui.type("\rhunter2")
        await ui.shows("•••••••")
        assert "hunter2" not in ui.text
        await ui.type(f"\r\ntwo\r{DOWN}\r{DOWN} \r \r")
        await ui.shows("Name is needed")
        await ui.type(" Ada ")
        await ui.hides("Name is needed")
        await ui.type("\r\r\r\r\r\r")
        values = {"name": "Ada", "key": "hunter2", "body": "one\ntwo", "size": "L"}
        assert await answer == Filled(values | {"tags": ("a", "b"), "draft": False})


async def test_a_stray_enter_agrees_to_nothing_that_the_engine_asks(app):
    async with app() as ui:
        answer = ask(ui, Form("Trust this folder?", "It runs programs.", submit="trust"))
        await dialog(ui, "y trust")
        await ui.type("\r \r")
        assert not answer.done() and "y trust" in ui.text
        await ui.type("y")
        assert await answer == Filled()


async def test_y_agrees_only_once_the_whole_message_has_been_shown(app):
    message = "  " + "word " * 30 + "\n" + "line\n" * 15 + "The end."
    async with app(size=(60, 24)) as ui:
        answer = ask(ui, Form("Trust this folder?", message, submit="trust"))
        await dialog(ui, "y read on")
        assert ui.text.count("\n    word") == 3
        await ui.type("y")
        await dialog(ui, "y trust")
        assert "The end." in ui.text and not answer.done()
        await ui.type("y")
        assert await answer == Filled()


async def test_a_withdrawn_form_closes(app):
    async with app() as ui:
        answer = ask(ui, Form("Log in", link="https://example.invalid/" + "x" * 200))
        await dialog(ui, "copy link")
        await ui.type("\x0f")
        assert ui.app.clipboard.endswith("x" * 200)
        answer.cancel()
        await back_at_prompt(ui)
