"""Takes part of a diff. One rule serves file, hunk and line.

An unselected deletion becomes context, and an unselected addition is dropped.

What can be selected is numbered as *units*: 0 is the file itself (its name, its mode, or content
that cannot be divided), and the changed lines follow in the order in which a patch lists them.
"""

from codecs import BOM_UTF8
from collections.abc import Sequence
from itertools import accumulate, compress

from msgspec.structs import replace

from bob_tui.diff.align import Run, changed_runs
from bob_tui.diff.model import FileDiff
from bob_tui.protocol.changes import FileChange

FILE_UNIT = 0


def is_indivisible(diff: FileDiff) -> bool:
    """Whether the file's unit decides everything. Half of a link's target is of no use."""
    return not diff.runs or diff.is_link


def has_file_unit(diff: FileDiff) -> bool:
    return is_indivisible(diff) or diff.status == "renamed" or diff.changes_mode


def first_units(diff: FileDiff) -> list[int]:
    """The first unit of each run, and after them the number of units."""
    if is_indivisible(diff):
        return [1]
    return list(accumulate((b - a + d - c for a, b, c, d in diff.runs), initial=1))


def select(diff: FileDiff, chosen: Sequence[int]) -> FileDiff | None:
    """The diff of the units for which `chosen` is true, or None if that changes nothing."""
    first = 0 if has_file_unit(diff) else 1
    if not any(chosen[first:]):
        return None
    if all(chosen[first:]):
        return diff
    lines, runs = _chosen_lines(diff, chosen)
    change = replace(diff.change, after=b"".join(lines))
    if change.before is not None and not (first == FILE_UNIT and chosen[FILE_UNIT]):
        path = change.old_path or change.path
        change = replace(change, path=path, old_path=None, new_mode=change.old_mode)
        if not runs:
            return None
    return FileDiff(change, runs, excerpt=(diff.old, lines) if diff.excerpt else None)


def change_between(start: FileChange, goal: FileChange) -> FileChange:
    """What turns the outcome of `start` into the outcome of `goal`."""
    moved = start.path != goal.path
    return FileChange(
        goal.path,
        start.after,
        goal.after,
        start.path if moved else None,
        start.new_mode,
        goal.new_mode,
    )


def unchanged(change: FileChange) -> FileChange:
    """The change that leaves the file as it was before `change`."""
    path, mode = change.old_path or change.path, change.old_mode
    return FileChange(path, change.before, change.before, None, mode, mode)


def _chosen_lines(diff: FileDiff, chosen: Sequence[int]) -> tuple[list[bytes], list[Run]]:
    old, new = diff.old, diff.new
    # A byte-order mark belongs to the file, not to whichever line happens to come first.
    marked = all(side and side[0].startswith(BOM_UTF8) for side in (old, new))
    if marked:
        old, new = ([side[0].removeprefix(BOM_UTF8), *side[1:]] for side in (old, new))
    lines: list[bytes] = []
    gaps, at = [], 0
    for run, unit in zip(diff.runs, first_units(diff), strict=False):
        lines += old[at : run.old_start]
        start, at = len(lines), run.old_end
        deleted = chosen[unit : unit + run.removed]
        taken = chosen[unit + run.removed : unit + run.removed + run.added]
        additions = list(compress(new[run.new_start : run.new_end], taken))
        lines += _merged(old[run.old_start : at], deleted, additions)
        gaps.append((run.old_start, at, start, len(lines)))
    lines += old[at:]
    for _, _, start, end in gaps:
        for index in range(start, min(end, len(lines) - 1)):
            if not lines[index].endswith(b"\n"):
                neighbour = lines[index - 1] if index else lines[index + 1]
                lines[index] += b"\r\n" if neighbour.endswith(b"\r\n") else b"\n"
    if marked and lines:
        lines[0] = BOM_UTF8 + lines[0]
        if not diff.excerpt:
            return lines, changed_runs(diff.old, lines)
    runs = [
        run.shifted(old_start, start)
        for old_start, old_end, start, end in gaps
        for run in changed_runs(diff.old[old_start:old_end], lines[start:end])
    ]
    return lines, runs


def _merged(old: list[bytes], deleted: Sequence[int], additions: list[bytes]) -> list[bytes]:
    """Each addition takes the place of a deleted line, so a changed line stays where it was."""
    places = [index for index, gone in enumerate(deleted) if gone]
    if not places:
        return old + additions
    parts = [[line] for line in old]
    for order, index in enumerate(places):
        parts[index] = additions[order : None if index == places[-1] else order + 1]
    return [line for part in parts for line in part]
