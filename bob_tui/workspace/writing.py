"""Writes a set of changes, each file in one step, and never over something that was not shown.

Every file is checked and its new content put beside it before the first one is replaced, so that
a full disk or a read-only file stops the whole set.
"""

import asyncio
import contextlib
import os
import shutil
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bob_tui.diff.model import EXECUTABLE, LINK, REGULAR
from bob_tui.protocol.base import UserError, new_id
from bob_tui.protocol.changes import FileChange
from bob_tui.store.folders import data_folder, write_private
from bob_tui.workspace.files import git_mode, read_content

# The umask narrows these. A new file with a mode that is none of git's gets just that mode.
_NEW_PERMISSIONS = {None: 0o666, REGULAR: 0o666, EXECUTABLE: 0o777}


class StaleFileError(UserError):
    """A file is no longer as it was shown. Nothing has been written."""


class WriteError(UserError):
    """`written` names the files that had been changed when the rest failed."""

    def __init__(self, cause: str, written: Sequence[str] = (), left: Sequence[str] = ()) -> None:
        outcome = f"Written: {', '.join(written)}. Not written: {', '.join(left)}."
        super().__init__(f"{cause} {outcome if written else 'No file was changed.'}")
        self.written = tuple(written)


@dataclass
class _Write:
    """One path's part. `source` is the file whose owner and permissions the new one takes."""

    name: str
    path: Path
    before: bytes | None = None
    was_link: bool = False
    after: bytes | None = None
    mode: int | None = None
    source: Path | None = None
    scratch: Path | None = None

    @property
    def in_place(self) -> bool:
        return self.after is not None and self.scratch is None


def write_changes(root: Path, changes: Sequence[FileChange]) -> None:
    """Raises `StaleFileError` if the disk differs from any `before`, or else `WriteError`."""
    root = root.resolve()
    writes = _plan(root, changes)
    removed = {write.path for write in writes if write.after is None}
    done: list[str] = []
    try:
        for write in writes:
            _check(write, removed)
        for write in writes:
            _stage(write, removed)
        # Writing in place can still run out of space, so it goes first. Removals clear the way.
        writes.sort(key=lambda write: (not write.in_place, write.after is not None))
        for write in writes:
            _commit(write, root)
            done.append(write.name)
    except OSError as error:
        left = [each.name for each in writes[len(done) :]]
        cause = f"{write.name} could not be written: {error.strerror}."
        raise WriteError(cause, done, left) from error
    finally:
        for write in writes:
            _discard_scratch(write)


async def write_changes_in_thread(root: Path, changes: Sequence[FileChange]) -> None:
    """A cancellation waits for the writing, so that its caller finds the disk at rest."""
    writing = asyncio.create_task(asyncio.to_thread(write_changes, root, changes))
    try:
        await asyncio.shield(writing)
    except asyncio.CancelledError:
        await asyncio.gather(writing, return_exceptions=True)
        raise


def _plan(root: Path, changes: Sequence[FileChange]) -> list[_Write]:
    """A rename becomes a removal and a creation, and the parts that meet at a path are joined."""
    writes: dict[str, _Write] = {}

    def at(name: str) -> _Write:
        if "\0" in name or ".." in Path(name).parts:
            raise WriteError(f"{name!r} is not a path inside the workspace.")
        return writes.setdefault(name, _Write(name, root / name))

    for change in changes:
        same_mode = change.new_mode in (None, change.old_mode)
        if change.before == change.after and same_mode and change.old_path in (None, change.path):
            continue
        old, new = at(change.old_path or change.path), at(change.path)
        if change.before is not None:
            old.before, old.was_link = change.before, change.old_mode == LINK
        if change.after is not None:
            if new.after is not None:
                raise WriteError(f"{change.path} would be written twice.")
            new.after = change.after
            new.mode = LINK if same_mode and change.old_mode == LINK else change.new_mode
            if change.before is not None and LINK not in (change.old_mode, new.mode):
                new.source = old.path
    return [write for write in writes.values() if (write.before, write.after) != (None, None)]


def _check(write: _Write, removed: set[Path]) -> None:
    path = write.path
    if write.before is None and not removed.isdisjoint(path.parents):
        return  # a file or link in the way is checked, and removed, by its own write
    if os.path.realpath(path.parent) != str(path.parent):
        raise StaleFileError(f"{write.name} now lies behind a link. No file was changed.")
    if write.before is None and path.is_dir() and any(path in gone.parents for gone in removed):
        return
    found = read_content(path, write.name)
    shown = None if write.before is None else (write.before, write.was_link)
    if (found and (found.data, found.mode == LINK)) != shown:
        what = "was deleted" if not found else "has changed" if shown else "already exists"
        raise StaleFileError(f"{write.name} {what} on disk. No file was changed.")
    rewritten = found and found.mode != LINK and write.after not in (None, write.before)
    # The mode is looked at too, because nothing is read-only to root.
    if rewritten and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise WriteError(f"{write.name} is read-only.")


def _stage(write: _Write, removed: set[Path]) -> None:
    """Leaves no scratch file if the old file's links or owner could not be kept by a rename."""
    if write.after is None:
        return
    folder = _nearest_folder(write, removed)
    replaces = write.source == write.path
    if replaces and (write.path.stat().st_nlink > 1 or not os.access(folder, os.W_OK)):
        return
    write.scratch = folder / f".bob-tui-{new_id()}.tmp"
    if write.mode == LINK:
        os.symlink(write.after, bytes(write.scratch))
        return
    fresh = _NEW_PERMISSIONS.get(write.mode, stat.S_IMODE(write.mode or 0))
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with open(os.open(write.scratch, flags, 0o600 if write.source else fresh), "wb") as file:
        file.write(write.after)
        file.flush()
        if write.source:
            os.fsync(file.fileno())
    if write.source and not _copy_metadata(write.source, write.scratch, write.mode) and replaces:
        _discard_scratch(write)


def _nearest_folder(write: _Write, removed: set[Path]) -> Path:
    folder = Path(write.path.anchor)
    for parent in reversed(write.path.parents):
        if parent in removed or not os.path.lexists(parent):
            break
        if not parent.is_dir():
            raise WriteError(f"{write.name} cannot be created, because {parent.name} is a file.")
        folder = parent
    return folder


def _copy_metadata(source: Path, scratch: Path, mode: int | None) -> bool:
    """Whether the owner and group could be kept."""
    old, new = source.stat(), scratch.stat()
    owned = True
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(scratch, old.st_uid, old.st_gid)
        except OSError:
            owned = False
    with contextlib.suppress(PermissionError):  # some file systems have no permissions
        shutil.copystat(source, scratch)
        _set_mode(scratch, mode)
    os.utime(scratch)
    return owned


def _set_mode(path: Path, mode: int | None) -> None:
    now = path.stat().st_mode
    if mode not in (None, git_mode(now)):
        executable = (now & 0o444) >> 2 if mode == EXECUTABLE else 0
        path.chmod(stat.S_IMODE(now) & ~0o111 | executable)


def _commit(write: _Write, root: Path) -> None:
    if write.after is None:
        write.path.unlink()
        with contextlib.suppress(OSError):  # the first folder that is not empty ends it
            for folder in write.path.parents:
                if root not in folder.parents:
                    break
                folder.rmdir()
    elif write.scratch:
        write.path.parent.mkdir(parents=True, exist_ok=True)
        write.scratch.replace(write.path)
        write.scratch = None
    else:
        if write.after != write.before:
            _write_in_place(write.path, write.before or b"", write.after)
        _set_mode(write.path, write.mode)


def _write_in_place(path: Path, before: bytes, after: bytes) -> None:
    """The backup outlives a crash, and a failure that the old content cannot be put back from."""
    backup = data_folder() / "backups" / f"{new_id()}-{path.name[:100]}"
    write_private(backup, before)
    try:
        _overwrite(path, after)
    except OSError as error:
        try:
            _overwrite(path, before)
        except OSError:
            cause = f"{error.strerror}. It may be half written; its old content is in {backup}"
            raise OSError(error.errno, cause) from error
        backup.unlink()
        raise
    backup.unlink()


def _overwrite(path: Path, data: bytes) -> None:
    with open(path, "r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _discard_scratch(write: _Write) -> None:
    if write.scratch:
        with contextlib.suppress(OSError):
            write.scratch.unlink()
        write.scratch = None
