"""Colours rows, and marks what is selected or found in them."""

from typing import NamedTuple

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from bob_tui.ui.conversation.rows import TAB, Row, Spans, cut
from bob_tui.ui.theme import Palette

# A column on each side: the block cursor stands in the left one.
MARGINS = 2
_ATTRIBUTES = {"bold", "italic", "underline", "strike", "reverse"}


class Drawn(NamedTuple):
    """All that decides how a row looks. `marks` are characters of its text, and their role."""

    row: Row
    marks: tuple[tuple[range, str], ...] = ()
    in_cursor: bool = False


class Ink:
    def __init__(self, palette: Palette, base: Style) -> None:
        self.palette, self.base = palette, base
        self._styles: dict[str, Style] = {}

    def style(self, roles: str) -> Style:
        if roles not in self._styles:
            styles = (
                Style.parse(r) if r in _ATTRIBUTES else self.palette[r] for r in roles.split()
            )
            self._styles[roles] = Style.chain(self.base, *styles)
        return self._styles[roles]

    def strip(self, drawn: Drawn, width: int) -> Strip:
        row, spans = drawn.row, drawn.row.spans or ()
        for characters, role in drawn.marks:
            spans = _marked(spans, characters, role)
        segments = [
            Segment("▎", self.style("accent")) if drawn.in_cursor else Segment(" ", self.base),
            *(Segment(text, self.style(role)) for text, role in row.lead),
            *(
                Segment(text.replace("\t", TAB), self.style(f"{row.fill} {role}"))
                for text, role in spans
            ),
        ]
        fitted = Segment.adjust_line_length(segments, width - 1, self.style(row.fill))
        return Strip([*fitted, Segment(" ", self.base)], width)

    def centred(self, text: Text, console: Console, size: Size) -> list[Strip]:
        """The text as one block, a little above the middle."""
        lines = text.wrap(console, max(1, size.width - 2 * MARGINS))
        strips = [
            Strip(line.render(console)).apply_style(self.base + console.get_style(text.style))
            for line in lines
        ]
        widest = max((strip.cell_length for strip in strips), default=0)
        left = Strip.blank((size.width - widest) // 2, self.base)
        return [left] * ((size.height - len(strips)) * 2 // 5) + [left + strip for strip in strips]


def _marked(spans: Spans, characters: range, mark: str) -> Spans:
    start, end = max(0, characters.start), sum(len(text) for text, _ in spans)
    inside = ((text, f"{role} {mark}") for text, role in cut(spans, start, characters.stop))
    return (*cut(spans, 0, start), *inside, *cut(spans, characters.stop, end))
