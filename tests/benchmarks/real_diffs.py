"""Checks the review against diffs that git made between releases of real packages.

git's patch between two releases is read, accepted and written; the tree must then be the later
release. Our own diff of the two, and of a random choice of its lines, is written as a patch, and
`git apply` must make the same files of it as we do.
"""

import random
import sys
import tempfile
from collections import Counter
from itertools import permutations
from pathlib import Path

from bob_tui.diff.binary import blob_id
from bob_tui.diff.model import diff_file
from bob_tui.diff.patch import format_diffs, parse_patch
from bob_tui.diff.selection import first_units, select
from bob_tui.workspace.git import git
from bob_tui.workspace.git_changes import range_changes
from bob_tui.workspace.patching import diffs_on_disk
from bob_tui.workspace.writing import write_changes
from tests.benchmarks.sources import fetch

TARGET = 200
RELEASES = {
    ("pip", "click=="): "6.0 6.7 7.0 7.1.2 8.0.0 8.1.0 8.1.7",
    ("pip", "flask=="): "0.12 1.0 1.1.4 2.0.0 2.2.0 2.3.0 3.0.0",
    ("pip", "attrs=="): "16.0.0 17.1.0 19.1.0 20.1.0 21.2.0 22.1.0 23.1.0",
    ("pip", "humanize=="): "1.0.0 2.0.0 2.5.0 3.0.0 3.10.0 4.0.0 4.9.0",  # binary catalogues
    ("npm", "ecstatic@"): "0.4.13 0.8.0 1.4.1 2.0.0 2.2.1 3.0.0 3.3.2",  # Chinese file names
}


def tree_of(root, folder):
    git(root, f"--work-tree={folder}", "add", "-Af", ".")
    return git(root, "write-tree").decode().strip()


def blobs_of(root):
    rows = git(root, "ls-files", "-z", "--stage").decode().split("\0")[:-1]
    return {row.partition("\t")[2]: row.split()[1] for row in rows}


def git_agrees(root, start, diffs):
    git(root, "read-tree", start)
    expected = blobs_of(root)
    for diff in diffs:
        expected.pop(diff.change.old_path or diff.path, None)
    expected |= {d.path: blob_id(d.change.after) for d in diffs if d.change.after is not None}
    git(root, "apply", "--cached", "--whitespace=nowarn", stdin=format_diffs(diffs, binary=True))
    return blobs_of(root) == expected


def check(root, old, new, seen, rng):
    """The names of the checks that fail."""
    git(root, "read-tree", "--reset", "-u", old)
    patch = git(root, "-c", "core.quotePath=true", "diff", "--binary", "-M", old, new)
    read = diffs_on_disk(root, parse_patch(patch))
    write_changes(root, [select(diff, [True] * first_units(diff)[-1]).change for diff in read])
    written = tree_of(root, root)
    seen.update(
        {
            "file diffs": len(read),
            "changed lines": sum(diff.added + diff.removed for diff in read),
            "renames": sum(diff.status == "renamed" for diff in read),
            "non-ASCII paths": sum(not diff.path.isascii() for diff in read),
            "binary files": sum(diff.binary for diff in read),
        }
    )
    ours = [diff_file(change) for change in range_changes(root, old, new)]
    parts = (select(diff, rng.choices((0, 1), k=first_units(diff)[-1])) for diff in ours)
    results = {
        "accepting git's patch": written == new,
        "our whole patch": git_agrees(root, old, ours),
        "our patch of a choice": git_agrees(root, old, [part for part in parts if part]),
    }
    git(root, "read-tree", written)
    return [name for name, passed in results.items() if not passed]


def main():
    seen, faults, rng = Counter(), 0, random.Random(1)
    for (registry, name), versions in RELEASES.items():
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            git(root, "init", "-q")
            git(root, "config", "core.compression", "0")
            (root / ".git/info/attributes").write_text("* -text\n")
            trees = {each: tree_of(root, fetch(registry, name + each)) for each in versions.split()}
            git(root, "read-tree", "--empty")
            for old, new in permutations(trees, 2):
                seen["pairs of releases"] += 1
                for failed in check(root, trees[old], trees[new], seen, rng):
                    print(f"WRONG: {failed}, from {name}{old} to {new}")
                    faults += 1
    for name, number in seen.items():
        print(f"{name:20}{number:10,}")
    print(f"{'wrong results':20}{faults:10,}")
    print(f"Target: at least {TARGET} diffs, renames and non-ASCII paths among them, none wrong.")
    return bool(faults) or seen["pairs of releases"] < TARGET or not all(seen.values())


if __name__ == "__main__":
    sys.exit(main())
