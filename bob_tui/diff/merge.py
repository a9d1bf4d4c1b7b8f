"""Carries a change over to a file that has changed in other places meanwhile."""

from typing import NamedTuple

from bob_tui.diff.align import changed_runs
from bob_tui.diff.model import split_lines


class Merged(NamedTuple):
    """Where both sides changed the same lines, `clean` is False.

    There `wanted` wins, though lines that the other side merely inserted are kept.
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
        result += lines[position:start] + (ours if theirs == untouched else theirs)
        if theirs != ours and untouched not in (theirs, ours):
            clean = False
            inserted = (run for run in group if not run.wanted and run.start == run.end)
            result += [line for run in inserted for line in run.lines]
        position = end
    result += lines[position:]
    # One side may have added lines after a last line from which the other took the newline.
    joined = [line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]]
    return Merged(b"".join(joined + result[-1:]), clean)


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
