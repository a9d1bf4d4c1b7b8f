"""Finds files whose exact bytes the user's repository already holds, so that they need no copy.

Only the index and the objects are read. No command here looks at a file of the working tree, so
none can start a filter.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bob_tui.workspace.git import GitError, git

# A partial clone must not fetch, and `git replace` must not swap a content.
_LOCAL = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
_local_git = partial(git, environment={**_LOCAL, "GIT_FLUSH": "0"})
_ENTRY = re.compile(rb"100\d{3} (\w+) 0\t([^\0]+)\0  ctime: (\d+):(\d+)\n(?:  .*\n){4}")


class Indexed(NamedTuple):
    """A file with this `changed_ns` and `size` has the object's bytes. A time of 0 fits none."""

    name: bytes
    size: int
    changed_ns: int

    def holds(self, data: bytes) -> bool:
        kind = "sha1" if len(self.name) == 40 else "sha256"
        hashed = hashlib.new(kind, b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
        return hashed.hexdigest().encode() == self.name


def indexed_files(root: Path) -> dict[str, Indexed]:
    """By absolute path. Empty outside a repository."""
    try:
        entries = _ENTRY.findall(_local_git(root, "ls-files", "--stage", "--debug", "-z"))
        names = b"".join(entry[0] + b"\n" for entry in entries)
        paths = b"".join(entry[1] + b"\0" for entry in entries)
        sizes = _local_git(root, "cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=names)
        attributes = _local_git(root, "check-attr", "--stdin", "-z", "filter", stdin=paths)
    except GitError:
        return {}
    # Converted line endings change the size. A filter need not, and a clock of whole seconds
    # can miss a change, so such files are left to be compared by content.
    return {
        f"{root}/{os.fsdecode(path)}": Indexed(
            name,
            int(size),
            int(seconds) * 10**9 + int(rest) if filtered == b"unspecified" and rest != b"0" else 0,
        )
        for (name, path, seconds, rest), size, filtered in zip(
            entries, sizes.splitlines(), attributes.split(b"\0")[2::3], strict=False
        )
        if size.isdigit()
    }


def read_objects(root: Path, names: Iterable[bytes]) -> dict[bytes, bytes]:
    """Leaves out those that are gone."""
    if not (wanted := b"".join(name + b"\n" for name in names)):
        return {}
    try:
        output = _local_git(root, "cat-file", "--batch", "--buffer", stdin=wanted)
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
