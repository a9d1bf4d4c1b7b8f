import msgspec

from bob_tui.client.connection import Client
from bob_tui.ui.app import BobApp
from tests.support.agent import launch_for, until
from tests.support.app import Running, running_engine
from tests.support.workbench import dialog, ready, turns_ended


async def test_with_no_model_the_set_up_comes_first_and_the_message_is_kept(ws, model):
    launch = msgspec.structs.replace(launch_for(ws, model), options={})
    async with running_engine() as engine:
        app = BobApp(Client.at(engine.path, launch), "Fix the bug")
        async with app.run_test() as pilot:
            ui = Running(pilot, engine)
            await dialog(ui, "No model is set")
            await ui.press("escape")
            await ui.shows("› Fix the bug")
            assert "no model" in ui.text and not app.state.root.transcript


async def test_detaching_says_how_to_come_back_and_leaves_the_session_open(app, model):
    model.reply("Hello.")
    async with app() as ui:
        await ui.send("Hi")
        await turns_ended(ui)
        ui.app.set_draft("/detach")
        ui.app.simulate_key("enter")
        outcome = await until(lambda: ui.app.return_value)
        assert outcome.message.endswith(f"bob-tui attach {ui.session.id}")


async def test_a_front_end_that_is_taken_over_leaves_with_a_word(app):
    async with app() as ui:
        await ready(ui)
        launch = msgspec.structs.replace(ui.app.client.launch, resume=ui.app.state.id)
        other = Client.at(ui.engine.path, launch)
        await other.connect()
        await other.opened()
        outcome = await until(lambda: ui.app.return_value)
        assert outcome.status == 0 and outcome.message
        await other.close()


async def test_the_project_s_look_waits_for_trust(app, ws):
    (ws / ".bob").mkdir()
    (ws / ".bob/tui.toml").write_text('theme = "carbon-light"\n')
    async with app() as ui:
        await dialog(ui, "tui.toml")
        assert ui.app.palette.name == "carbon-dark"
        await ui.type("y")
        await until(lambda: ui.app.palette.name == "carbon-light", lambda: ui.text)
