"""Finds files whose exact bytes the user's repository already holds, so that they need no copy.

Only the index, the objects and ignore rules are read. No command here looks at a file's content in
the working tree, so none can start a filter.
"""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bob_tui.workspace.git import GitError, git

# git packs loose objects at about this number, and packs at 50.
MANY_LOOSE, _MOST_PACKS = 7000, 50
# A partial clone must not fetch, and `git replace` must not swap a content.
_LOCAL = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
_ENTRY = re.compile(rb"100\d{3} (\w+) 0\t([^\0]+)\0  ctime: (\d+):(\d+)\n(?:  .*\n){4}")
_ATTRIBUTE = re.compile(rb"([^\0]*)\0([^\0]*)\0[^\0]*\0")


class Indexed(NamedTuple):
    """A file with this `changed_ns` and `size` has the object's bytes. A time of 0 fits none."""

    name: bytes
    size: int
    changed_ns: int

    def holds(self, data: bytes) -> bool:
        hashed = hashlib.new(_hash_of(self.name), b"blob %d\0" % len(data), usedforsecurity=False)
        hashed.update(data)
        return hashed.hexdigest().encode() == self.name


class GitObjects:
    """Keeps the packs open, so that what they hold outlives `git gc` and the loss of `.git`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._open = ExitStack()
        self._packs: dict[str, BinaryIO] = {}
        self._rescued: Path | None = None

    def borrow(self) -> dict[bytes, Indexed]:
        """By path from the root. Empty outside a repository.

        A loose object cannot be held on to, so it is left out unless there are too many to copy.
        """
        try:
            where = _git(self._root, "rev-parse", "--git-path", "objects").removesuffix(b"\n")
            objects = self._root / os.fsdecode(where)
            self._hold_packs(objects / "pack")
            loose = _few_loose(objects)
            return {path: each for path, each in _indexed(self._root) if each.name not in loose}
        except (GitError, OSError):
            return {}

    def read(self, names: set[bytes]) -> dict[bytes, bytes]:
        """Leaves out those that are gone."""
        found = _read(self._root, names)
        if (missing := names - found.keys()) and self._packs and not self._rescued:
            try:
                self._rescued = self._rescue(_hash_of(min(missing)))
            except (GitError, OSError):
                self.close()  # half a copy must not fill the disk
        return found | (_read(self._rescued, missing, "--git-dir=.") if self._rescued else {})

    def close(self) -> None:
        self._packs.clear()
        self._open.close()

    def _hold_packs(self, folder: Path) -> None:
        indexes = sorted(folder.glob("*.idx"), key=os.path.getsize, reverse=True)
        for index in indexes[:_MOST_PACKS]:
            for path in (index.with_suffix(".pack"), index):
                self._packs[path.name] = self._open.enter_context(path.open("rb"))

    def _rescue(self, kind: str) -> Path:
        """Puts the packs into a scratch repository, since git reads them only by name."""
        folder = Path(self._open.enter_context(tempfile.TemporaryDirectory(prefix="bob-tui-")))
        _git(folder, "--git-dir=.", "init", "--bare", "--template=", f"--object-format={kind}")
        for name, pack in self._packs.items():
            pack.seek(0)
            with (folder / "objects/pack" / name).open("wb") as copy:
                shutil.copyfileobj(pack, copy)
        return folder


def tracked_though_ignored(root: Path) -> list[str]:
    try:
        listed = _git(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    except GitError:
        return []
    return os.fsdecode(listed).split("\0")[:-1]


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    return git(folder, *arguments, stdin=stdin, environment={**_LOCAL, "GIT_FLUSH": "0"})


def _hash_of(name: bytes) -> str:
    return "sha1" if len(name) == 40 else "sha256"


def _few_loose(objects: Path) -> set[bytes]:
    """Empty if there are many."""
    loose: set[bytes] = set()
    for folder in objects.glob("??"):
        loose.update(os.fsencode(folder.name + rest) for rest in os.listdir(folder))
        if len(loose) > MANY_LOOSE:
            return set()
    return loose


def _indexed(root: Path) -> Iterator[tuple[bytes, Indexed]]:
    names, paths, times = [], [], []
    for entry in _ENTRY.finditer(_git(root, "ls-files", "--stage", "--debug", "-z")):
        names.append(entry[1])
        paths.append(entry[2])
        times.append(int(entry[3]) * 10**9 + int(entry[4]))
    sizes = _git(
        root, "cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=b"\n".join(names)
    )
    attributes = _git(root, "check-attr", "--stdin", "-z", "--all", stdin=b"\0".join(paths))
    filtered = {found[1] for found in _ATTRIBUTE.finditer(attributes) if found[2] == b"filter"}
    # Converted line endings change the size. A filter need not, and a clock of whole seconds
    # can miss a change, so such files are left to be compared by content.
    for name, path, time, size in zip(names, paths, times, sizes.splitlines(), strict=False):
        if size.isdigit():
            trusted = time % 10**9 and path not in filtered
            yield path, Indexed(name, int(size), time if trusted else 0)


def _read(folder: Path, names: set[bytes], *options: str) -> dict[bytes, bytes]:
    if not names:
        return {}
    try:
        output = _git(folder, *options, "cat-file", "--batch", "--buffer", stdin=b"\n".join(names))
    except GitError:
        return {}
    objects, position = {}, 0
    while (end := output.find(b"\n", position)) >= 0:
        name, *kind_and_size = output[position:end].split()
        position = end + 1
        if len(kind_and_size) == 2:
            objects[name] = output[position : position + int(kind_and_size[1])]
            position += len(objects[name]) + 1
    return objects
