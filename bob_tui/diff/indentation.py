"""Maps the indentation that the model wrote onto the file's.

A model may use another unit for a level, start at another depth, or both. Every such rule is
tried, and the one that explains the most with the least is taken.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

_UNITS = ("\t", " " * 2, " " * 3, " " * 4, " " * 8)
_OPENERS = (":", "{", "(", "[")
_Mapping = dict[str, str]
_Doubt = tuple[bool, int, int]


def reindented(
    new: Sequence[str], quoted: Sequence[str], found: Sequence[str], around: Sequence[str]
) -> list[str] | None:
    """Moves `new` as `quoted` must be moved to give `found`. None if no one rule does that.

    `around` is the part of the file that shows how wide a level is.
    """
    pairs = list(zip(_indents(quoted), _indents(found), strict=True))
    if all(written == real for written, real in pairs):
        return list(new)
    wanted, (written, real) = _indents(new), pairs[0]
    if wanted and wanted[0] == real != written and real not in _indents(quoted):
        return None  # the new lines may be right already, or be meant to go a level deeper
    file_unit = "\t" if "\t" in real else _unit(around)
    if len(pairs) == 1 and len(wanted) > 1 and not (written or wanted[0]) and all(wanted[1:]):
        # The quote may start after the indentation, which the later new lines then have already.
        first = next(line for line in new if line.strip())
        opens = first.rstrip().endswith(_OPENERS)
        if wanted[1].startswith(real) and wanted[1] != (real if opens else file_unit):
            at = new.index(first)
            return [*new[:at], real + first, *new[at + 1 :]]
        if not opens:
            return None
    mapping = _by_example(pairs)
    if mapping and not mapping.keys() >= set(wanted):
        mapping = _by_rule(mapping, {*mapping, *wanted}, _unit(quoted, new), file_unit)
    if not mapping:
        return None
    return [mapping[_indent(line)] + line.lstrip(" \t") if line.strip() else line for line in new]


def _by_example(pairs: list[tuple[str, str]]) -> _Mapping:
    """The depths that were quoted, if they keep their order in the file."""
    ordered = sorted(set(pairs), key=lambda pair: _width(pair[0]))
    rising = all(a[0] != b[0] and _width(a[1]) < _width(b[1]) for a, b in pairwise(ordered))
    return dict(pairs) if rising else {}


def _by_rule(known: _Mapping, indents: set[str], model_step: str, file_unit: str) -> _Mapping:
    """Empty if no rule fits, or if two that are equally likely disagree."""
    fitting = [
        (doubt, mapping)
        for doubt, mapping in _rules(known, indents, model_step, file_unit)
        if mapping.items() >= known.items()
    ]
    least = min((doubt for doubt, _ in fitting), default=None)
    likeliest = [mapping for doubt, mapping in fitting if doubt == least]
    return likeliest[0] if likeliest and all(each == likeliest[0] for each in likeliest) else {}


def _rules(
    known: _Mapping, indents: set[str], model_step: str, file_unit: str
) -> Iterator[tuple[_Doubt, _Mapping]]:
    written, real = next(iter(known.items()))
    for unit in dict.fromkeys((file_unit, *_UNITS)) if file_unit else (" ",):
        split = {indent: _levels(indent, unit) for indent in indents}
        rests = [rest for _, rest in split.values() if rest]
        other_kind = unit == "\t" and any(indent.startswith(" ") for indent in indents)
        if other_kind or any("\t" in rest for rest in rests):
            continue
        scaled = {old: (file_unit or unit) * count + rest for old, (count, rest) in split.items()}
        if mapping := _shifted(scaled, scaled[written], real):
            departures = (unit != file_unit) + (scaled[written] != real)
            yield (model_step not in ("", unit), len(rests), departures), mapping


def _shifted(mapping: _Mapping, start: str, end: str) -> _Mapping:
    """Adds or takes away at the left of each indentation what turns `start` into `end`."""
    if end.endswith(start):
        added = end.removesuffix(start)
        moved = {old: added + new for old, new in mapping.items()}
        return {} if any(" \t" in new for new in moved.values()) else moved
    surplus = start.removesuffix(end)
    if start.endswith(end) and all(new.startswith(surplus) for new in mapping.values()):
        return {old: new.removeprefix(surplus) for old, new in mapping.items()}
    return {}


def _levels(indent: str, unit: str) -> tuple[int, str]:
    count = (len(indent) - len(indent.lstrip(unit))) // len(unit)
    return count, indent[count * len(unit) :]


def _unit(*texts: Sequence[str]) -> str:
    """The commonest step from one line to a deeper next, or "" if there is none."""
    steps = Counter(
        deep.removeprefix(shallow)
        for lines in texts
        for shallow, deep in pairwise(_indents(lines))
        if deep.startswith(shallow) and deep.removeprefix(shallow) in _UNITS
    )
    return max(steps, key=lambda step: (steps[step], -len(step)), default="")


def _indents(lines: Sequence[str]) -> list[str]:
    return [_indent(line) for line in lines if line.strip()]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _width(indent: str) -> int:
    return len(indent.expandtabs())
