"""Reads files as bytes."""

import hashlib
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from bob_tui.diff.model import EXECUTABLE, LINK, REGULAR
from bob_tui.protocol.base import UserError
from bob_tui.workspace.paths import Location

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 64 * MEGABYTE
NOT_OWNER = stat.S_IRWXG | stat.S_IRWXO


class MissingFileError(UserError):
    pass


@dataclass(frozen=True)
class Content:
    """A file's bytes, or a link's target, with its mode as git writes it."""

    data: bytes
    mode: int = REGULAR
    private: bool = field(default=False, compare=False)


def read_bytes(location: Location) -> bytes:
    found = read_content(location.real, location.name)
    if found is None:
        raise MissingFileError(f"{location.name} does not exist.")
    if found.mode == LINK:
        raise UserError(f"{location.name} is a link that leads to no file.")
    return found.data


def read_content(path: Path, name: str, limit: int = MAX_FILE_BYTES) -> Content | None:
    """What is at `path` itself, with no link followed. Errors call it `name`."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return Content(os.readlink(bytes(path)), LINK)
        if stat.S_ISDIR(status.st_mode):
            raise UserError(f"{name} is a folder, not a file.")
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"{name} is a device, pipe or socket, not a file.")
        if status.st_size > limit:
            raise UserError(
                f"{name} is too large: {status.st_size / MEGABYTE:,.0f} MB, and the limit is "
                f"{limit // MEGABYTE} MB. Use a command to work on a part of it."
            )
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", 0) as file:
            return Content(file.readall(), git_mode(status.st_mode), is_private(status.st_mode))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error


def git_mode(mode: int) -> int:
    if stat.S_ISLNK(mode):
        return LINK
    return EXECUTABLE if mode & stat.S_IXUSR else REGULAR


def is_private(mode: int) -> bool:
    return not mode & NOT_OWNER


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + (data[-1:] not in (b"", b"\n"))
