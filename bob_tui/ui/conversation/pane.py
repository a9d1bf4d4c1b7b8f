"""The conversation, drawn as one Line API widget."""

from collections.abc import Sequence
from typing import Any

from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from bob_tui.protocol.base import Event
from bob_tui.protocol.text import visible
from bob_tui.ui.workbench import Workbench


class ConversationPane(Widget, can_focus=True):
    DEFAULT_CSS = "ConversationPane { height: 1fr; }"

    def __init__(self, workbench: Workbench, **options: Any) -> None:
        super().__init__(**options)
        self._workbench = workbench
        self._lines: list[str] = []

    def sync(self, events: Sequence[Event]) -> None:
        task = self._workbench.shown_task
        texts = [getattr(event, "text", "") for event in task.transcript[-50:]]
        texts.append("".join(delta.text for delta in task.stream))
        self._lines = visible("\n".join(filter(None, texts))).expandtabs(4).split("\n")
        self.refresh()

    def render_line(self, y: int) -> Strip:
        lines = self._lines[-self.size.height :]
        text = lines[y] if y < len(lines) else ""
        return Strip([Segment(text, self.rich_style)]).adjust_cell_length(
            self.size.width, self.rich_style
        )

    def toggle_expanded(self) -> None:
        self.refresh()

    def follow(self) -> None:
        self.refresh()

    def set_welcome(self, text: Text) -> None:
        self._lines = text.plain.split("\n")
