import glob
import random

import pytest

from bob_tui.protocol.base import UserError
from bob_tui.workspace.globs import Glob
from tests.support.read_tools import write_tree


@pytest.mark.parametrize(
    ("pattern", "path", "fits"),
    [
        ("*.py", "a/b/c.py", True),
        ("./*.py", "a/c.py", False),
        ("src/*.py", "src/a/c.py", False),
        ("src/", "src/a/c.py", True),
        ("{src,lib/{a,b}}/**/*.{ts,tsx}", "lib/b/x/c.tsx", True),
        ("*.{py}", "c.py", True),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        (r"app/\[id\]*", "app/[id].tsx", True),
        ("*a" * 30 + "b", "a" * 200, False),
        ("**/a/" * 20 + "b", "a/" * 60 + "c", False),
    ],
)
def test_matching(pattern, path, fits):
    assert Glob(pattern).matches(path) is fits


def test_agrees_with_the_standard_library(ws):
    names = [f + n for f in ("", "a/", "b/", "a/b/", "a/a/b/") for n in ("x.c", "ab.h")]
    write_tree(ws, dict.fromkeys(names, ""))
    chance = random.Random(5)
    for _ in range(300):
        folders = chance.choices(["a", "b", "*", "**", "[ab]", "?"], k=chance.randint(1, 3))
        pattern = "/".join([*folders, chance.choice(["*", "*.c", "a?.h", "**", "[!x]*"])])
        expected = set(glob.glob(pattern, root_dir=ws, recursive=True)) & set(names)
        assert set(filter(Glob(pattern).matches, names)) == expected, pattern


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("{a,b}" * 40, "choices"), ("*.{py", "never closed"), ("a" * 3000, "longer")],
)
def test_a_bad_pattern_names_its_fault(pattern, cause):
    with pytest.raises(UserError, match=cause):
        Glob(pattern)
