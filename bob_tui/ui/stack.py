"""The layout of the workbench and of every dialog: rows stacked up from the bottom."""

from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget


class Stack(Layout):
    """Each child is as tall as its content, and its classes say how it gives way.

    "fill" takes what is left over. "gap" is the first to go. "shrink" gives up rows, the tallest
    first. The stack keeps to `share` of the screen where that leaves it `least` rows.
    """

    name = "stack"

    def __init__(self, share: float = 1.0, least: int = 0, least_fill: float = 0.5) -> None:
        self._share, self._least, self._least_fill = share, least, least_fill

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        room = min(size.height, max(int(size.height * self._share), self._least))
        heights = {child: self._wanted(child, size) for child in children}
        if size.height < self._least and sum(heights.values()) > room:
            heights.update((child, 0) for child in children if child.has_class("gap"))
        shrinking = [child for child in children if child.has_class("shrink")]
        heights.update((child, min(heights[child], room)) for child in shrinking)
        for _ in range(sum(heights.values()) - room):
            tallest = max(shrinking, key=heights.__getitem__, default=None)
            if tallest is None or heights[tallest] <= 1:
                break
            heights[tallest] -= 1
        for child in children:
            if child.has_class("fill"):
                heights[child] = max(0, heights[child] + room - sum(heights.values()))
        y, placements = size.height - sum(heights.values()), []
        for child, height in heights.items():
            if height:
                placements.append(place(child, Region(0, y, size.width, height)))
            y += height
        return placements

    def _wanted(self, child: Widget, size: Size) -> int:
        if child.has_class("fill"):
            return int(size.height * self._least_fill)
        if child.has_class("gap"):
            return 1
        width = max(size.width - child.styles.gutter.width, 1)
        return child.get_content_height(size, size, width)


def place(widget: Widget, region: Region) -> WidgetPlacement:
    return WidgetPlacement(region, NULL_OFFSET, NULL_SPACING, widget)
