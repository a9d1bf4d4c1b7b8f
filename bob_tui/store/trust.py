"""Which entries of a workspace's files the user has trusted. Kept outside the workspace."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from bob_tui.protocol.trust import TrustItem
from bob_tui.store.folders import project_folder, read_if_sound, write_private


class Trust(msgspec.Struct, frozen=True):
    """`folder` is the user's yes to the workspace itself. `entries` pair a path with a digest."""

    version: Literal[1]
    folder: bool = False
    entries: frozenset[tuple[str, str]] = frozenset()

    def covers(self, item: TrustItem) -> bool:
        return (item.path, item.digest) in self.entries


def read_trust(workspace: Path) -> Trust:
    """A record that cannot be read trusts nothing."""
    return read_if_sound(_path(workspace), Trust) or Trust(1)


def grant_trust(workspace: Path, items: Iterable[TrustItem], *, folder: bool) -> None:
    """Adds to what is trusted, so that switching between branches does not ask each time."""
    earlier = read_trust(workspace)
    entries = earlier.entries | {(item.path, item.digest) for item in items}
    write_private(
        _path(workspace), msgspec.json.encode(Trust(1, folder or earlier.folder, entries))
    )


def revoke_trust(workspace: Path) -> None:
    _path(workspace).unlink(missing_ok=True)


def _path(workspace: Path) -> Path:
    return project_folder(workspace) / "trust.json"
