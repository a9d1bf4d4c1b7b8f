"""Holds what each file of the workspace contains, to say afterwards what a command replaced.

At first, contents go into one nameless scratch file that vanishes with the process, or are left
in the user's git objects. Only a content that changes goes into the checkpoint store.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple

from bob_tui.protocol.base import UserError
from bob_tui.protocol.rewind import Transition, Version
from bob_tui.protocol.text import counted
from bob_tui.store.blobs import Blobs, NoRoomError
from bob_tui.store.folders import data_folder
from bob_tui.workspace.files import MEGABYTE, Content, git_mode, is_private, read_content
from bob_tui.workspace.git_objects import GitObjects, Indexed
from bob_tui.workspace.tree_changes import MAX_FILES, Change, TooManyFilesError, TreeChanges

MAX_FILE_MEGABYTES = 16
MAX_IGNORED_MEGABYTES = 1
MAX_COPIED_MEGABYTES = 256
MAX_TRANSITIONS = 20_000
# A workspace this small is copied whole.
SMALL_FILES, SMALL_BYTES = 2000, 32 * MEGABYTE
_INDEX_BYTES_A_FILE = 100
_BATCH = 256
_OVER_BUDGET = Version(unkept=f"one checkpoint copies at most {MAX_COPIED_MEGABYTES} MB")


class _Spooled(NamedTuple):
    offset: int
    size: int
    mode: int


class _InGit(NamedTuple):
    name: bytes
    mode: int


class Sweep(NamedTuple):
    files: tuple[Transition, ...] = ()
    gap: str = ""


def keep(blobs: Blobs, content: Content | Version | None) -> Version | None:
    """Stores a content, or else notes why not."""
    if not isinstance(content, Content):
        return content
    try:
        return Version(blobs.put(content.data), content.mode)
    except NoRoomError as error:
        return Version(mode=content.mode, unkept=str(error))


class Snapshot:
    """Blocks, and serves one thread at a time. `gap` says why it is not watching, if it is not."""

    def __init__(self, root: Path, blobs: Blobs) -> None:
        self.stop = threading.Event()
        self.gap = ""
        self._root, self._blobs = root, blobs
        self._tree = TreeChanges(root, [data_folder().resolve()], self.stop)
        self._git = GitObjects(root)
        self._held: dict[str, _Spooled | _InGit | Version] = {}
        self._private: set[str] = set()
        self._spool: IO[bytes] | None = None
        self._budget = 0

    @property
    def size(self) -> int:
        return self._tree.count

    def take(self) -> None:
        if not self._blobs.capacity:
            self.gap = "checkpoint_megabytes is 0"
        elif Path.home().resolve().is_relative_to(self._root):
            self.gap = "a home folder, or one above it, is never scanned"
        if self.gap:
            return
        try:
            with ThreadPoolExecutor(1) as beside:
                # Asking git takes as long as the walk, so it runs meanwhile if sure to be needed.
                early = _has_large_index(self._root)
                borrow = beside.submit(self._git.borrow).result if early else self._git.borrow
                self._copy(self._look(), borrow)
        except OSError as error:
            self.gap = f"the checkpoint store failed: {error.strerror}"

    def sweep(self, wanted: bool) -> Sweep:
        """Catches up with the disk. If they are `wanted`, keeps and gives the changes."""
        self._budget = MAX_COPIED_MEGABYTES * MEGABYTE
        # What a command destroyed matters more than what it made, if the budget runs out.
        changes = sorted(self._look(), key=lambda change: (not change.existed, change.path))
        if not wanted:
            for change in changes:
                if change.certain or not self._is_as_spooled(change):
                    self._renew(change)
            return Sweep()
        found = [
            transition
            for change, old in self._with_old_contents(changes[:MAX_TRANSITIONS])
            if (transition := self._transition(change, old))
        ]
        for change in (surplus := changes[MAX_TRANSITIONS:]):
            self._held[change.path] = _OVER_BUDGET
        too_many = f"{counted(len(surplus), 'more file')} changed than one checkpoint holds"
        return Sweep(tuple(found), too_many if surplus else self.gap)

    def close(self) -> None:
        self._git.close()
        if self._spool:
            self._spool.close()

    def _look(self) -> list[Change]:
        try:
            changes = [] if self.gap else self._tree.look()
            self._private.update(
                each.path for each in changes if each.mode and is_private(each.mode)
            )
            return changes
        except TooManyFilesError:
            self.gap = f"the workspace has over {MAX_FILES:,} files"
        except OSError as error:
            self.gap = f"the workspace could not be scanned: {error}"
        return []

    def _copy(self, files: list[Change], borrow: Callable[[], dict[bytes, Indexed]]) -> None:
        if not files:
            return
        room = min(self._blobs.capacity, self._blobs.free_space())
        self._budget = min(MAX_COPIED_MEGABYTES * MEGABYTE, room)
        large = len(files) > SMALL_FILES or sum(file.size or 0 for file in files) > SMALL_BYTES
        indexed = borrow() if large and not self.stop.is_set() else {}
        self._spool = tempfile.TemporaryFile(dir=self._blobs.folder, prefix=".new-")  # noqa: SIM115
        for file in sorted(files, key=lambda file: (file.ignored, file.size)):
            if self.stop.is_set():
                return
            in_git = indexed.pop(os.fsencode(self._name(file)), None)
            self._held[file.path] = self._hold(file, in_git, self._spool)
        self._spool.flush()

    def _hold(
        self, file: Change, indexed: Indexed | None, spool: IO[bytes]
    ) -> _Spooled | _InGit | Version:
        if refusal := _too_large(file):
            return refusal
        in_git = indexed if indexed and indexed.size == file.size else None
        if in_git and in_git.changed_ns == file.changed_ns:
            return _InGit(in_git.name, git_mode(file.mode))
        fits = (file.size or 0) <= self._budget
        content = _read(file) if fits or in_git else None
        if isinstance(content, Version):
            return content
        if content and in_git and in_git.holds(content.data):
            return _InGit(in_git.name, content.mode)
        if not content or not fits:
            return Version(unkept="the first checkpoint had no room for it")
        self._budget -= len(content.data)
        return _Spooled(spool.tell(), spool.write(content.data), content.mode)

    def _is_as_spooled(self, change: Change) -> bool:
        return self._content(self._held.get(change.path), {}) == _read(change)

    def _with_old_contents(
        self, changes: list[Change]
    ) -> Iterator[tuple[Change, Content | Version | None]]:
        for start in range(0, len(changes), _BATCH):
            batch = [(each, self._held.get(each.path)) for each in changes[start : start + _BATCH]]
            objects = self._git.read({held.name for _, held in batch if isinstance(held, _InGit)})
            for change, held in batch:
                yield change, self._content(held, objects) if change.existed else None

    def _content(
        self, held: _Spooled | _InGit | Version | None, objects: dict[bytes, bytes]
    ) -> Content | Version:
        match held:
            case _Spooled(offset, size, mode) if self._spool:
                return Content(os.pread(self._spool.fileno(), size, offset), mode)
            case _InGit(name, mode) if name in objects:
                return Content(objects[name], mode)
            case _InGit():
                return Version(unkept="git had the only copy, and no longer does")
            case Version():
                return held
        return Version(unkept="the folder is not watched")

    def _transition(self, change: Change, old: Content | Version | None) -> Transition | None:
        if change.ignored and not change.existed:
            self._renew(change)
            return None  # a build's output
        if isinstance(old, Version) and old.unkept and not change.certain:
            return None  # there is nothing to compare with, and no sign of a change
        if (new := _read(change)) == old and not isinstance(old, Version):
            return None
        before, after = keep(self._blobs, self._afforded(old)), self._renew(change, new)
        if before == after and not (before and before.unkept):
            return None
        private = change.path in self._private
        return Transition(self._name(change), before, after, change.ignored, private)

    def _name(self, change: Change) -> str:
        return change.path.removeprefix(f"{self._root}/")

    def _renew(self, change: Change, content: Content | Version | None = None) -> Version | None:
        """Holds the file as it is now."""
        self._held.pop(change.path, None)
        if version := keep(self._blobs, self._afforded(content or _read(change))):
            self._held[change.path] = version
        return version

    def _afforded(self, content: Content | Version | None) -> Content | Version | None:
        if isinstance(content, Content):
            if len(content.data) > self._budget:
                return _OVER_BUDGET
            self._budget -= len(content.data)
        return content


def _has_large_index(root: Path) -> bool:
    index = root / ".git/index"
    return index.is_file() and index.stat().st_size > SMALL_FILES * _INDEX_BYTES_A_FILE


def _too_large(change: Change) -> Version | None:
    limit = MAX_IGNORED_MEGABYTES if change.ignored else MAX_FILE_MEGABYTES
    if (change.size or 0) > limit * MEGABYTE:
        return Version(unkept=f"it is {'ignored by git and ' * change.ignored}over {limit} MB")
    return None


def _read(change: Change) -> Content | Version | None:
    if change.size is None:
        return None
    try:
        return _too_large(change) or read_content(Path(change.path), change.path)
    except UserError:
        return Version(unkept="it could not be read")
