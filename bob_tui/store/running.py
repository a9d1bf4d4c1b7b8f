"""The sessions that run on this machine, found without reading any journal."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from bob_tui.store.folders import read_if_sound, session_folder, write_private
from bob_tui.store.lock import holder
from bob_tui.store.sockets import socket_folder


class Running(msgspec.Struct, frozen=True):
    id: str
    workspace: str
    detached: bool


def announce_running(socket: Path, running: Running | None) -> None:
    path = socket.with_suffix(".session")
    if running:
        write_private(path, msgspec.json.encode(running))
    else:
        path.unlink(missing_ok=True)


def running_sessions(workspace: Path) -> list[Running]:
    """The one that was attached or left most recently comes first."""
    found, wanted = [], os.path.realpath(workspace)
    for path in socket_folder().glob("*.session"):
        running = read_if_sound(path, Running)
        if running and running.workspace == wanted:
            with suppress(OSError):  # Its engine has just ended.
                if holder(session_folder(running.id)):
                    found.append((path.stat().st_mtime, running))
    return [running for _, running in sorted(found, key=lambda pair: -pair[0])]
