"""The engine's end of the spawner process."""

import os
import socket
import subprocess
import sys

from bob_tui.terminal.environment import command_environment


class Spawner:
    """Its process is started when first needed."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def start(self) -> socket.socket:
        if self._running and self._running[0].poll() is not None:
            self.close()
        if not self._running:
            ours, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "bob_tui.terminal.spawner"],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    cwd="/",
                    env=command_environment(os.environ),
                    start_new_session=True,
                )
            self._running = process, ours
        return self._running[1]

    def open_line(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self.start(), [b"+"], [theirs.fileno()])
        ours.setblocking(False)
        return ours

    def close(self) -> None:
        if self._running:
            (process, control), self._running = self._running, None
            control.close()
            process.kill()
            process.wait()
