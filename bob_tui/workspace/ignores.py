"""Reads files of gitignore syntax."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from bob_tui.protocol.base import UserError
from bob_tui.workspace.text import shown_text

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


@lru_cache(maxsize=32)
def _compile(data: bytes) -> Rules | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    rules: list[tuple[re.Pattern[str], bool, bool]] = []
    for line in _fold(shown_text(data)).splitlines():
        for_folders = line.rstrip().endswith("/")
        with suppress(ValueError, re.error):  # git skips a malformed line too
            pattern = GitIgnoreSpecPattern(line.rstrip()[:-1] if for_folders else line)
            if pattern.regex is not None and pattern.include is not None:
                # pathspec also matches what is under a match, which misleads once `!` is used.
                alone = pattern.regex.pattern.replace("(?:(?P<ps_d>/)|$)", "$")
                rules.insert(0, (re.compile(alone, re.DOTALL), for_folders, pattern.include))
    if not rules:
        return None

    @lru_cache(maxsize=1 << 17)
    def ignores(path: str) -> bool:
        # As in git, nothing comes back from under an ignored folder, and the last rule wins.
        parent, name = path[: path.rfind("/", 0, -1) + 1], _fold(path.removesuffix("/"))
        if parent and ignores(parent):
            return True
        for regex, for_folders, ignored in rules:
            if (path[-1] == "/" or not for_folders) and regex.search(name):
                return ignored
        return False

    return ignores
