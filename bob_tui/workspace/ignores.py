"""Reads files of gitignore syntax."""

from __future__ import annotations

import codecs
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from bob_tui.protocol.base import UserError

Rules = Callable[[str], bool]
"""Whether a relative path is ignored. A folder's path ends in a slash."""

# Where the file system ignores case, another spelling of a name must not get past a rule.
_fold: Callable[[str], str] = str.lower if sys.platform == "darwin" else str


def read_rules(file: Path) -> Rules | None:
    """The file's rules as they are now, or None if it has none."""
    if not os.path.isfile(file):
        return None
    try:
        return _compile(file.read_bytes())
    except OSError as error:
        raise UserError(f"{file.name} cannot be read: {error.strerror}.") from error


def text_encoding(data: bytes) -> str:
    """What the byte order mark says, and UTF-8 without one."""
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


@lru_cache(maxsize=32)
def _compile(data: bytes) -> Rules | None:
    from pathspec import GitIgnoreSpec

    patterns = []
    for line in _fold(data.decode(text_encoding(data), "replace")).splitlines():
        with suppress(ValueError):  # git skips a malformed line too
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    spec = GitIgnoreSpec([each for each in patterns if each.include is not None], backend="simple")
    if not spec.patterns:
        return None

    @lru_cache(maxsize=1 << 17)
    def ignores(path: str) -> bool:
        # As in git, nothing comes back from under an ignored folder.
        parent = path[: path.rfind("/", 0, -1) + 1]
        return (bool(parent) and ignores(parent)) or spec.match_file(_fold(path))

    return ignores
