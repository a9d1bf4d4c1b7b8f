"""Carries a change over to a file that has changed in other places meanwhile."""

from typing import NamedTuple

from bob_tui.diff.align import changed_runs
from bob_tui.diff.model import split_lines


class Merged(NamedTuple):
    """Where both sides changed the same lines, `clean` is False.

    There every line that `present` brought in is kept, and only the others give way.
    """

    content: bytes
    clean: bool


class _Run(NamedTuple):
    start: int
    end: int
    lines: list[bytes]
    wanted: bool


def merge(base: bytes, wanted: bytes, present: bytes) -> Merged:
    """Makes in `present` the changes that lead from `base` to `wanted`."""
    lines = split_lines(base)
    runs = [
        _Run(start, end, side[new_start:new_end], is_wanted)
        for side, is_wanted in ((split_lines(wanted), True), (split_lines(present), False))
        for start, end, new_start, new_end in changed_runs(lines, side)
    ]
    result: list[bytes] = []
    position, clean = 0, True
    for group in _overlapping(sorted(runs)):
        start, end = group[0].start, max(run.end for run in group)
        theirs, ours = (
            _applied(lines, start, end, [run for run in group if run.wanted == side])
            for side in (True, False)
        )
        untouched = lines[start:end]
        result += lines[position:start]
        if theirs == ours or untouched in (theirs, ours):
            result += ours if theirs == untouched else theirs
        else:
            clean = False
            result += _with_own_lines(theirs, start, end, [run for run in group if not run.wanted])
        position = end
    result += lines[position:]
    # One side may have added lines after a last line from which the other took the newline.
    joined = [line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]]
    return Merged(b"".join(joined + result[-1:]), clean)


def _with_own_lines(theirs: list[bytes], start: int, end: int, own: list[_Run]) -> list[bytes]:
    if start < end == start + sum(run.end - run.start for run in own):
        theirs = []  # nothing is left of the lines that were to be replaced
    elif len(theirs) == end - start:
        moved = [run._replace(start=run.start - start, end=run.end - start) for run in own]
        return _applied(theirs, 0, len(theirs), moved)
    return theirs + [line for run in own for line in run.lines]


def _overlapping(runs: list[_Run]) -> list[list[_Run]]:
    """Runs that only touch stay apart, except insertions at one place, whose order is unknown."""
    groups: list[list[_Run]] = []
    end = 0
    for run in runs:
        if groups and (run.start < end or run[:2] == groups[-1][-1][:2]):
            groups[-1].append(run)
        else:
            groups.append([run])
        end = max(end, run.end)
    return groups


def _applied(lines: list[bytes], start: int, end: int, runs: list[_Run]) -> list[bytes]:
    result: list[bytes] = []
    for run in runs:
        result += lines[start : run.start] + run.lines
        start = run.end
    return result + lines[start:end]
