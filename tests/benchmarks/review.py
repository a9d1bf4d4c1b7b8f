"""The review of 500 files and 50,000 changed lines: its first screen, and the echo of its keys."""

import random
import statistics
import sysconfig
import time
from pathlib import Path

from bob_tui.diff.model import diff_file
from bob_tui.protocol.changes import FileChange
from bob_tui.workspace.git import git
from tests.benchmarks.remote import p95, scratch_machine

FILES, CHANGED_LINES, STARTS = 500, 50_000, 5
KEYS = {
    "line": "j" * 100,
    "hunk": "l" * 60,
    "file": "]" * 60,
    "page": ["\x1b[6~"] * 40,
    "decide": "yn" * 30,
}


def make_changes(root):
    """Real code, from Python's own library, with twenty places changed in each file."""
    library, rng = Path(sysconfig.get_path("stdlib")), random.Random(1)
    sources = (path for path in sorted(library.rglob("*.py")) if "site-packages" not in path.parts)
    texts = [
        lines for path in sources if 200 <= len(lines := path.read_bytes().splitlines(True)) < 1500
    ]
    files = {root / f"part{n // 25}/module_{n}.py": texts[n % len(texts)] for n in range(FILES)}
    git(root, "init", "-q")
    for path, lines in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"".join(lines))
    git(root, "add", ".")
    for path, old in files.items():
        lines = list(old)
        places = rng.sample(range(0, len(lines) - 2, 5), CHANGED_LINES // FILES // 5)
        for at in sorted(places, reverse=True):
            changed = [
                line.replace(b"e", b"E", 1).rstrip() + b"  # new\n" for line in lines[at : at + 2]
            ]
            lines[at : at + 2] = [*changed, b"    check(%d)\n" % at]
        path.write_bytes(b"".join(lines))


def ms_until(start, arguments, text):
    started = time.perf_counter()
    screen = start(*arguments)
    screen.shows(text)
    elapsed = (time.perf_counter() - started) * 1000
    screen.close()
    return elapsed


def diff_area(screen):
    """Leaves out the title, the list of files and the footer, which may be painted sooner."""
    return [row.partition("│")[2] for row in screen.text.splitlines()[1:-3]]


def echoes(screen, keys):
    delays = []
    for key in keys:
        screen.idle(0.04)
        before = diff_area(screen)
        delays.append(
            screen.timed(
                lambda key=key: screen.type(key), lambda before=before: diff_area(screen) != before
            )
        )
    return delays


def one_line_ms():
    before = b"".join(b"    total_%d = compute(items[%d])\n" % (n, n) for n in range(100_000))
    change = FileChange("big.py", before, before.replace(b"[60000]", b"[0]"))
    started = time.perf_counter()
    assert diff_file(change).added == 1
    return (time.perf_counter() - started) * 1000


def main():
    with scratch_machine() as (_, root, start):
        make_changes(root)
        print(git(root, "diff", "--shortstat").decode().strip())
        patch, clean = root.parent / "all.patch", root.parent / "clean"
        patch.write_bytes(git(root, "diff"))
        git(root, "checkout-index", "-a", f"--prefix={clean}/")
        cases = {
            "bare start": ((), "commands"),
            "review": (("review",), "check("),
            "review FILE": (("review", patch, "--workspace", clean), "check("),
            "  all read": (("review", patch, "--workspace", clean), f"{FILES} files"),
        }
        rounds = [[ms_until(start, *case) for case in cases.values()] for _ in range(STARTS)]
        medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
        for name, median in zip(cases, medians, strict=True):
            print(f"{name:12}{median:7.0f} ms{median / medians[0]:6.2f} times the bare start")
        print("Target: the first screen within 2 times the bare start.")
        screen = start("review")
        screen.shows(f"{FILES} files")
        for name, keys in KEYS.items():
            delays = echoes(screen, keys)
            print(
                f"{name:12} median {statistics.median(delays):5.1f} ms   p95 {p95(delays):5.1f} ms"
            )
        print("Target: p95 under 16 ms.")
    print(f"One changed line in 100,000 is found in {one_line_ms():.1f} ms.")


if __name__ == "__main__":
    main()
