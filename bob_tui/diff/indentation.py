"""Maps the indentation that the model wrote onto the file's."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

_Mapping = Callable[[str], str | None]


def reindented(
    new: Sequence[str], quoted: Sequence[str], found: Sequence[str], around: Sequence[str]
) -> list[str] | None:
    """Moves `new` as `quoted` must be moved to give `found`. None if no one rule does that.

    `around` is the part of the file that shows how wide a level is.
    """
    pairs = list(zip(_indents(quoted), _indents(found), strict=True))
    if all(written == real for written, real in pairs):
        return list(new)
    wanted = _indents(new)
    written, real = pairs[0]
    if wanted and wanted[0] == real != written and real not in _indents(quoted):
        return None  # the new lines may be right already, or be meant to go a level deeper
    model_unit, file_unit = _unit(quoted, new), _unit(around)
    units = [(model_unit or written or file_unit, file_unit), (file_unit, file_unit)]
    if not model_unit and written[:1] == file_unit[:1]:
        units.reverse()
    rules = [_mapping(*each, written, real) for each in (*units, (" ", " ")) if all(each)]
    for mapping in (*rules, _by_example(pairs)):
        fits = all(mapping(each) == its for each, its in pairs)
        if fits and all(mapping(each) is not None for each in wanted):
            return [_moved(line, mapping) for line in new]
    return None


def _moved(line: str, mapping: _Mapping) -> str:
    indent = _indent(line)
    return f"{mapping(indent)}{line.removeprefix(indent)}" if line.strip() else line


def _mapping(model_unit: str, file_unit: str, written: str, real: str) -> _Mapping:
    """Converts levels from one unit to the other, then shifts them so `written` gives `real`."""

    def converted(indent: str) -> str | None:
        levels = 0
        while indent.startswith(model_unit, levels * len(model_unit)):
            levels += 1
        rest = indent[levels * len(model_unit) :]
        # A rest is alignment only if it is less than a level of the file's.
        return None if "\t" in rest or rest.startswith(file_unit) else file_unit * levels + rest

    anchor = converted(written)

    def mapping(indent: str) -> str | None:
        moved = converted(indent)
        if moved is None or anchor is None:
            return None
        if real.endswith(anchor):
            moved = real.removesuffix(anchor) + moved
        elif anchor.endswith(real) and moved.startswith(surplus := anchor.removesuffix(real)):
            moved = moved.removeprefix(surplus)
        else:
            return None
        mixed = " \t" in moved or (file_unit == " " and "\t" in moved and moved != real)
        return None if mixed else moved

    return mapping


def _by_example(pairs: list[tuple[str, str]]) -> _Mapping:
    """Knows only the depths that were quoted, and only if they keep their order in the file."""
    ordered = sorted(set(pairs), key=lambda pair: _width(pair[0]))
    rising = all(_width(a[1]) < _width(b[1]) for a, b in pairwise(ordered))
    return (dict(pairs) if rising else {}).get


def _unit(*texts: Sequence[str]) -> str:
    """The commonest step from one line to a deeper next, or "" if there is none."""
    steps = Counter(
        deep.removeprefix(shallow)
        for lines in texts
        for shallow, deep in pairwise(_indents(lines))
        if deep != shallow and deep.startswith(shallow)
    )
    steps.pop(" ", None)  # the stars of a block comment
    return max(steps, key=lambda step: (steps[step], -len(step)), default="")


def _indents(lines: Sequence[str]) -> list[str]:
    return [_indent(line) for line in lines if line.strip()]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _width(indent: str) -> int:
    return len(indent.expandtabs())
