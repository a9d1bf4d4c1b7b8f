"""An app that paints through a shadow of the screen."""

from typing import TypeVar

from textual.app import App
from textual.driver import Driver

from bob_tui.protocol.text import one_line
from bob_tui.ui.display.driver import SteadyDriver

_Result = TypeVar("_Result")


class DisplayApp(App[_Result]):
    def get_driver_class(self) -> type[Driver]:
        return SteadyDriver

    def hung_up(self) -> None:
        """The terminal has gone."""
        self.exit()

    def notify_terminal(self, text: str) -> None:
        if self._driver:
            self._driver.write(f"\x1b]9;{one_line(text)}\x07")

    def set_terminal_title(self, text: str) -> None:
        if self._driver:
            self._driver.write(f"\x1b]2;{one_line(text)}\x07")
