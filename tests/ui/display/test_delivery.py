from textual.app import App
from textual.widgets import Input

from bob_tui.ui.display.delivery import Delivery
from bob_tui.ui.display.input import InputParser
from tests.support.agent import until


class TwoFields(App):
    def compose(self):
        yield from (Input(), Input())


async def test_keys_in_one_packet_follow_the_focus(monkeypatch):
    monkeypatch.setattr("bob_tui.ui.display.delivery.SETTLE_SECONDS", 60)
    app = TwoFields()
    async with app.run_test() as pilot:
        await pilot.pause()
        delivery = Delivery(app)
        for key in InputParser().feed(b"one\ttwo"):
            delivery.send(key)
        await until(lambda: sum(len(field.value) for field in app.query(Input)) == 6)
        assert [field.value for field in app.query(Input)] == ["one", "two"]
