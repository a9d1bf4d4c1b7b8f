"""An app that paints through a shadow of the screen."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import textual.screen
from rich.color import ColorSystem
from rich.console import RenderableType
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.app import App
from textual.driver import Driver
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from bob_tui.protocol.text import one_line
from bob_tui.ui.display.cells import cells_of
from bob_tui.ui.display.driver import SteadyDriver
from bob_tui.ui.display.painter import Painter

_Result = TypeVar("_Result")

# Textual holds a change back for up to two of these periods, which at its own 60 a second is most
# of a key's echo. Whatever streams paces itself, and the link drops what it cannot carry.
textual.screen.UPDATE_PERIOD = 0.001  # type: ignore[misc]
# A frame this short arrives in one piece and cannot be seen half drawn.
SHORT_FRAME = 400
LONGEST_LABEL = 200


class DisplayApp(App[_Result]):
    """The terminal's cursor is kept on the focused widget's `cursor_screen_offset`, for IMEs."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        in_gnu_screen = os.environ.get("TERM", "").startswith("screen") and "TMUX" not in os.environ
        self._painter = Painter(erases_in_colour=not in_gnu_screen)
        self._terminal_size = (0, 0)
        self._terminal_title = ""
        self._outdated: set[Widget] = set()

    def get_driver_class(self) -> type[Driver]:
        return SteadyDriver

    def hung_up(self) -> None:
        """The terminal has gone, or a signal asks the app to leave it."""
        self.exit()

    def notify_terminal(self, text: str) -> None:
        """A desktop notification, in terminals that have them."""
        # A leading number would be taken for one of ConEmu's commands.
        label = one_line(text)[:LONGEST_LABEL].replace(";", ",")
        sequence = f"\x1b]9;{label}\x07"
        if "TMUX" in os.environ:
            sequence = f"\x1bPtmux;\x1b{sequence}\x1b\\"
        self._write(sequence)

    def set_terminal_title(self, text: str) -> None:
        if text != self._terminal_title:
            self._terminal_title = text
            self._write_title()

    def action_redraw(self) -> None:
        """Mends a screen that another program has written over."""
        if isinstance(self._driver, SteadyDriver):
            self._driver.renew()

    def redraw(self, terminal_size: tuple[int, int]) -> None:
        """What the terminal shows is unknown."""
        self._terminal_size = terminal_size
        self._write_title()
        self._painter.forget()
        self.paint()

    def repaint_rows(self, widget: Widget, rows: Sequence[int]) -> None:
        """`widget.refresh()` for some rows of its content, at once and at a fraction of the cost.

        Textual's way has every widget near the change render all its rows. `rows` is sorted.
        """
        self._put_rows(widget, rows)
        self.paint()

    def repaint_soon(self, widget: Widget) -> None:
        """`repaint_rows` for all rows, in one frame with whatever else the waiting keys change."""
        if not self._outdated:
            self.call_later(self._repaint_outdated)
        self._outdated.add(widget)

    def _repaint_outdated(self) -> None:
        while self._outdated:
            widget = self._outdated.pop()
            self._put_rows(widget, range(max(1, widget.size.height)))
        self.paint()

    def _put_rows(self, widget: Widget, rows: Sequence[int]) -> None:
        height = rows[-1] + 1 - rows[0]
        if not self._has_free_view_of(widget):
            widget.refresh(Region(0, rows[0], widget.size.width, height))
            return
        region, top = widget.region, widget.gutter.top
        widget._styles_cache.set_dirty(*(Region(0, top + y, 1, 1) for y in rows))
        strips = widget.render_lines(Region(0, top + rows[0], region.width, height))
        for y in rows:
            self._put(region.x, region.y + top + y, strips[y - rows[0]])

    def paint(self) -> None:
        """While the link is full, changes pile up in the painter and only the echo goes out."""
        driver = self._driver
        if not (isinstance(driver, SteadyDriver) and driver.active and self._can_paint()):
            return
        full = driver.link.full
        if full and not driver.owes_echo:
            return
        caret = getattr(self.focused, "cursor_screen_offset", None) or self.cursor_position
        x, y = self.size.clamp_offset(caret)
        if frame := self._painter.frame((x, y), caret_row_only=full):
            if self._sync_available and len(frame) > SHORT_FRAME:
                frame = f"\x1b[?2026h{frame}\x1b[?2026l"
            driver.link.write_and_ask(frame)

    @contextmanager
    def suspend(self) -> Iterator[None]:
        """Takes the terminal back also when the body raises."""
        try:
            with super().suspend():
                yield
        finally:
            if isinstance(self._driver, SteadyDriver):
                self._driver.start_application_mode()

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        if not isinstance(self._driver, SteadyDriver):
            super()._display(screen, renderable)
            return
        self._painter.resize(*screen._compositor.size)
        if isinstance(renderable, LayoutUpdate):
            for y, strips in enumerate(renderable.strips):
                self._put(0, y, Strip.join(strips))
        elif isinstance(renderable, ChopsUpdate):
            for y, start, stop in renderable.spans:
                chops = zip(renderable.chops[y].items(), renderable.chop_ends[y], strict=False)
                for (x, strip), end in chops:
                    if strip is not None and x < stop and end > start:
                        self._put(x, y, strip)
        self.paint()
        self.post_display_hook()

    def _put(self, x: int, y: int, strip: Strip) -> None:
        self._painter.put(x, y, cells_of(strip, self.console._color_system or ColorSystem.STANDARD))

    def _can_paint(self) -> bool:
        """After a resize, nothing is painted until the layout has caught up."""
        settled = self._painter.size == self._terminal_size and not self._batch_count
        return settled and self._running and bool(self._screen_stack)

    def _has_free_view_of(self, widget: Widget) -> bool:
        if not (isinstance(self._driver, SteadyDriver) and self._can_paint()):
            return False
        if self.screen._layout_required or self.screen._repaint_required:
            return False
        area = widget.region
        for other, (region, clip) in self.screen._compositor.visible_widgets.items():
            if other is widget:
                return clip.contains_region(region)
            if region.intersection(clip).overlaps(area):
                return False
        return False

    def _write_title(self) -> None:
        if self._terminal_title:
            self._write(f"\x1b]2;{one_line(self._terminal_title)[:LONGEST_LABEL]}\x07")

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)
