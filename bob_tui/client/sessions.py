"""Stops and deletes sessions from outside."""

import os
import shutil
import signal
import time

from bob_tui.protocol.base import UserError
from bob_tui.store.folders import session_folder
from bob_tui.store.lock import holder

_STOP_SECONDS = 15


def stop_session(session: str) -> bool:
    """Waits until it has ended. False if it was not running."""
    folder = session_folder(session)
    found = holder(folder)
    if found is None:
        return False
    if not found.is_local:
        raise UserError(f"Session {session} is running on {found.host}. Log in there to stop it.")
    os.kill(found.pid, signal.SIGTERM)  # A signal works whatever protocol the engine speaks.
    deadline = time.monotonic() + _STOP_SECONDS
    while holder(folder):
        if time.monotonic() > deadline:
            raise UserError(f"Session {session} did not stop. Its engine is process {found.pid}.")
        time.sleep(0.02)
    return True


def delete_session(session: str) -> None:
    stop_session(session)
    folder = session_folder(session)
    if folder.exists():
        shutil.rmtree(folder)
