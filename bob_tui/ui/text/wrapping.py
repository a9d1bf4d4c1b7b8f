"""Where a line breaks into rows, measured in terminal cells."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from rich.cells import cell_len


def row_starts(line: str, width: int, shown: Callable[[str], str] = str) -> list[int]:
    """The offset of each row. `shown` gives what stands on screen for one character.

    No character is dropped, so a row keeps the space at which it broke.
    """
    if line.isascii() and line.isprintable():
        ends: range | list[int] = range(len(line) + 1)
    else:
        widths = {character: cell_len(shown(character)) for character in set(line)}
        ends = list(accumulate(map(widths.__getitem__, line), initial=0))
    starts = [0]
    while ends[-1] - ends[start := starts[-1]] > width:
        stop = max(bisect_right(ends, ends[start] + width) - 1, start + 1)
        if stop >= len(line):
            break
        space = line.rfind(" ", start + 1, stop)
        starts.append(space + 1 if space > 0 else stop)
    return starts
