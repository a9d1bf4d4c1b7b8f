"""Properties of diffs and selections, over mixed endings, BOMs and bytes that are not UTF-8."""

import os
import random
import subprocess
from codecs import BOM_UTF8
from itertools import pairwise

import pytest

from bob_tui.diff.align import changed_runs
from bob_tui.diff.model import EXECUTABLE, REGULAR, diff_file, split_lines
from bob_tui.diff.patch import format_diffs, parse_patch
from bob_tui.diff.selection import first_units, select
from bob_tui.protocol.changes import FileChange
from tests.support.programs import git

WORDS = [
    b"",
    b"",
    b"}",
    b"a",
    b"b",
    b"\tc",
    b"caf\xe9",
    "한".encode(),
    b"-- x",
    b"++ y",
    b"@@",
    b"\\",
]
WORDS += [b"d\re", b"\x0c", b"diff --git a/a b/a", b" "]
NAMES = ["f", "sp ace", "한글", 'q"uote', "plan b/n", "t\tab", "b\udce9"]


def random_lines(rng, most):
    endings = rng.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    words = (
        rng.choice([*WORDS, *(b"u%d" % rng.randrange(99) for _ in range(9))]) for _ in range(most)
    )
    return [word + rng.choice(endings) for word in words][: rng.randint(0, most)]


def random_change(rng, path):
    old = random_lines(rng, 40)
    new = list(old)
    for _ in range(rng.randint(1, 5)):
        at = rng.randint(0, len(new))
        new[at : at + rng.randint(0, 3)] = random_lines(rng, 4)
    mark = rng.random() < 0.2
    before, after = (
        (BOM_UTF8 * (mark and rng.random() < 0.9) + b"".join(lines)).removesuffix(
            b"\n" * (rng.random() < 0.25)
        )
        for lines in (old, new)
    )
    return rng.choice(
        [
            *[FileChange(path, before, after, None, REGULAR, REGULAR)] * 6,
            FileChange(path, None, after, None, None, REGULAR),
            FileChange(path, before, None, None, REGULAR),
            FileChange(path, before, after, path + ".old", REGULAR, REGULAR),
            FileChange(path, before, after, None, REGULAR, EXECUTABLE),
            FileChange(path, b"\0" + before, b"\0\0" + after, None, REGULAR, REGULAR),
        ]
    )


def random_selections(seed, count):
    rng = random.Random(seed)
    for number in range(count):
        diff = diff_file(random_change(rng, f"{number}/{rng.choice(NAMES)}"))
        odds = rng.choice([0.2, 0.5, 0.9])
        yield diff, [rng.random() < odds for _ in range(first_units(diff)[-1])]


def replayed(old, new, runs):
    lines = list(old)
    for run in reversed(runs):
        lines[run.old_start : run.old_end] = new[run.new_start : run.new_end]
    return lines


def test_runs_lead_from_the_old_lines_to_the_new_and_never_touch():
    for diff, _ in random_selections(1, 3000):
        if not diff.binary:
            assert replayed(diff.old, diff.new, diff.runs) == diff.new
            assert all(one.old_end < two.old_start for one, two in pairwise(diff.runs))
            assert all(run.added or run.removed for run in diff.runs)


def test_selecting_every_line_gives_the_new_file_and_none_the_old():
    for diff, chosen in random_selections(2, 1500):
        assert select(diff, [False] * len(chosen)) is None
        assert select(diff, [True] * len(chosen)).change == diff.change
        if diff.status == "renamed" and diff.runs:  # here the lines are really put together
            lines_only = select(diff, [False, *[True] * (len(chosen) - 1)]).change
            name_only = select(diff, [True, *[False] * (len(chosen) - 1)]).change
            assert (lines_only.path, lines_only.after) == (diff.change.old_path, diff.change.after)
            assert (name_only.path, name_only.after) == (diff.path, diff.change.before)


def test_a_selection_holds_exactly_the_kept_and_the_chosen_lines():
    def bare(lines):
        return sorted(filter(None, (line.replace(BOM_UTF8, b"").rstrip(b"\r\n") for line in lines)))

    for diff, chosen in random_selections(3, 1500):
        if diff.runs and (part := select(diff, chosen)):
            old, taken, flags = list(diff.old), [], iter(chosen[1:])
            for run in diff.runs:
                for at in range(run.old_start, run.old_end):
                    old[at] = b"" if next(flags) else old[at]
                taken += [line for line in diff.new[run.new_start : run.new_end] if next(flags)]
            assert bare(split_lines(part.change.after or b"")) == bare(old + taken)


@pytest.mark.parametrize("seed", range(3))
def test_git_applies_the_patch_of_any_selection_with_the_same_result(ws, seed):
    git(ws, "init", "-q")
    parts = [
        part for diff, chosen in random_selections(seed, 500) if (part := select(diff, chosen))
    ]
    for change in (part.change for part in parts if part.change.before is not None):
        path = ws / (change.old_path or change.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(change.before)

    patch = format_diffs(parts, binary=True)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], cwd=ws, input=patch, check=True)

    files = (path for path in ws.glob("[0-9]*/**/*") if path.is_file())
    assert {str(f.relative_to(ws)): (f.read_bytes(), os.access(f, os.X_OK)) for f in files} == {
        change.path: (change.after, change.new_mode == EXECUTABLE)
        for change in (part.change for part in parts if part.change.after is not None)
    }


def test_a_patch_reads_back_as_the_change_that_it_was_written_from():
    for diff, chosen in random_selections(4, 1500):
        part = select(diff, chosen)
        if part and (patch := format_diffs([part], binary=True)):
            [read] = parse_patch(patch)
            change = read.against(part.change.before).change
            assert (change.path, change.old_path) == (part.path, part.change.old_path)
            assert change.after == part.change.after


def test_choosing_from_a_patch_alone_gives_the_same_file_as_choosing_with_the_files():
    for diff, chosen in random_selections(5, 1000):
        if diff.runs and BOM_UTF8 not in (diff.change.before or b""):
            [read] = parse_patch(format_diffs([diff]))
            whole, excerpt = select(diff, chosen), select(read.excerpt(), chosen)
            if whole and (patch := format_diffs([excerpt])):
                assert parse_patch(patch)[0].apply(diff.change.before) == whole.change.after


def taking(before, after, *units):
    diff = diff_file(FileChange("f", before, after))
    return select(diff, [unit in units for unit in range(first_units(diff)[-1])]).change.after


def test_a_changed_line_that_is_taken_alone_stays_in_its_place():
    before, after = b"x = 1\ny = 2\n", b"x = 10\ny = 20\n"
    assert taking(before, after, 1, 3) == b"x = 10\ny = 2\n"
    assert taking(before, after, 2, 4) == b"x = 1\ny = 20\n"
    assert taking(before, after, 3, 4) == before + after


def test_lines_never_run_together_and_a_bom_stays_first():
    assert taking(b"a\r\nb", b"a\r\nc", 2) == b"a\r\nb\r\nc"
    assert taking(BOM_UTF8 + b"a\n", BOM_UTF8 + b"b\n", 2) == BOM_UTF8 + b"a\nb\n"


def test_an_added_function_is_one_block_that_starts_at_its_decorator():
    def function(name):
        return f"@cached\ndef {name}():\n    work()\n    return None\n\n\n"

    old, new = (split_lines("".join(map(function, names))) for names in ("ac", "abc"))
    [run] = changed_runs(old, new)
    assert "".join(new[run.new_start : run.new_end]) == function("b")


@pytest.mark.parametrize("line", [0, 1, 1500, 20_000, 39_998, 39_999])
def test_a_change_anywhere_in_a_large_file_is_found_at_its_line(line):
    old = [b"value_%d = %d\n" % (number % 1000, number % 7) for number in range(40_000)]
    new = [*old[:line], b"changed\n", *old[line + 1 :]]
    diff = diff_file(FileChange("f", b"".join(old), b"".join(new)))
    assert diff.runs == [(line, line + 1, line, line + 1)]


def test_a_line_more_among_identical_lines_is_one_addition():
    diff = diff_file(FileChange("f", b"same\n" * 50_000, b"same\n" * 50_001))
    assert (diff.added, diff.removed) == (1, 0)
