"""Where engines listen. A waiting engine's socket is renamed, so that only one launch takes it."""

import os
import stat
from pathlib import Path

from bob_tui.protocol.base import UserError


def socket_folder() -> Path:
    """Under the temp folder, because the XDG runtime folder is removed at logout."""
    name = f"bob-tui-{os.getuid()}"
    folder = Path(os.environ.get("TMPDIR") or "/tmp", name).absolute()
    if len(bytes(folder)) > 70:  # a socket's path is limited to about 100 bytes
        folder = Path("/tmp", name)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError as error:
        raise UserError(f"{folder} could not be made: {error.strerror}. Check TMPDIR.") from error
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise UserError(f"{folder} must be a folder of your own with mode 0700. Remove it.")
    return folder


def spare_path(socket: Path, fingerprint: str) -> Path:
    return socket.with_suffix(f".{fingerprint}")


def spare_sockets(folder: Path, fingerprint: str) -> list[Path]:
    return list(folder.glob(f"*.{fingerprint}"))


def claim_spare(spare: Path) -> Path | None:
    """Gives the socket its own name back, unless someone else just did."""
    try:
        return spare.rename(spare.with_suffix(".sock"))
    except FileNotFoundError:
        return None


def log_path(socket: Path) -> Path:
    return socket.with_suffix(".log")
