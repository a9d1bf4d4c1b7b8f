"""Where the user's data lives, and how a private file is written and read."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

_Stored = TypeVar("_Stored", bound=msgspec.Struct)


def data_folder() -> Path:
    return platformdirs.user_data_path("bob-tui")


def session_folder(session: str) -> Path:
    """Holds the journal and all else that belongs to one session. Deleted with it."""
    return data_folder() / "sessions" / session


def project_folder(workspace: Path) -> Path:
    """Holds what is remembered about one workspace, outside it."""
    return data_folder() / "projects" / hashlib.sha256(bytes(workspace)).hexdigest()[:16]


def short_path(path: str) -> str:
    """With the user's home as `~`."""
    home = Path.home()
    return str("~" / Path(path).relative_to(home)) if Path(path).is_relative_to(home) else path


def make_private(folder: Path) -> Path:
    """Creates the folder, and any missing parents, for the user alone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def write_private(path: Path, content: bytes) -> None:
    """Replaces the file in one step, with mode 0600."""
    descriptor, scratch = tempfile.mkstemp(dir=make_private(path.parent), prefix=".new-")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(scratch, path)
    except BaseException:
        os.unlink(scratch)
        raise


def read_if_sound(path: Path, kind: type[_Stored]) -> _Stored | None:
    """None if the JSON file is missing, damaged or of another version."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None
