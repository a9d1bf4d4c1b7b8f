"""The engine's end of a command: its pseudo-terminal, and the line to its warden."""

import asyncio
import contextlib
import fcntl
import marshal
import os
import socket
import struct
import termios
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from bob_tui.protocol.base import UserError
from bob_tui.terminal.spawner_link import Spawner

READ_BYTES = 65536
# Output that is costly to render is read in smaller portions, so that the engine stays responsive.
SMALLEST_PORTION, FIRST_PORTION = 128, 1024
PORTION_SECONDS = 0.005
# More than a terminal's own buffers hold.
BUFFERED_BYTES = 2 * READ_BYTES
# Little at a time, with the echo read in between: a terminal drops what it cannot echo.
WRITE_BYTES = 1024
MAX_UNSENT_BYTES = 16 * 2**20
InputMode = Literal["lines", "secret", "keys"]


class Size(NamedTuple):
    columns: int
    rows: int


class Process:
    """`on_change` is called when it starts or `failure`, `exit_code` or `gone` is set.

    All output written before such a change has been passed to `on_output` by then.
    """

    def __init__(
        self, size: Size, on_output: Callable[[bytes], None], on_change: Callable[[], None]
    ) -> None:
        self.size = size
        self.failure = ""
        self.exit_code: int | None = None
        self.gone = False
        self._on_output, self._on_change = on_output, on_change
        self._loop = asyncio.get_running_loop()
        self._line: socket.socket | None = None
        self._master = -1
        self._warden = 0
        self._device = ""
        self._unsent = bytearray()
        self._portion = FIRST_PORTION
        self._readable = asyncio.Event()

    @property
    def started(self) -> bool:
        return bool(self._warden)

    async def run(
        self,
        spawner: Spawner,
        argv: Sequence[str],
        folder: Path,
        environment: dict[str, str],
        adopt: bool,
    ) -> None:
        """Returns when the command's whole tree has ended."""
        order = marshal.dumps((list(argv), str(folder), environment, tuple(self.size), adopt))
        try:
            with spawner.open_line() as line:
                await self._loop.sock_sendall(line, order)
                self._line = line
                self._loop.add_reader(line.fileno(), self._readable.set)
                try:
                    await self._listen(line)
                    await self._read_remains()
                finally:
                    self._loop.remove_reader(line.fileno())
        except OSError as error:
            self.failure = str(error)
        finally:
            self._release()

    def stop(self) -> None:
        """Has the warden end the tree."""
        if self._line:
            with contextlib.suppress(OSError):
                self._line.send(b"!")

    def write(self, data: bytes) -> None:
        if len(self._unsent) + len(data) > MAX_UNSENT_BYTES:
            raise UserError(
                f"A command takes at most {MAX_UNSENT_BYTES >> 20} MiB of unread input."
            )
        self._unsent += data
        self._send()

    def answer(self, reply: bytes) -> None:
        """A reply to a program's query. One that it does not read is not worth keeping."""
        if len(self._unsent) < READ_BYTES:
            self.write(reply)

    def resize(self, size: Size) -> None:
        self.size = size
        if self._master >= 0:
            with contextlib.suppress(OSError):
                packed = struct.pack("HHHH", size.rows, size.columns, 0, 0)
                fcntl.ioctl(self._master, termios.TIOCSWINSZ, packed)

    def input_mode(self) -> InputMode:
        try:
            flags = termios.tcgetattr(self._master)[3]
        except (termios.error, ValueError):
            return "lines"
        if not flags & termios.ICANON:
            return "keys"
        return "lines" if flags & termios.ECHO else "secret"

    def is_reading(self) -> bool:
        """Whether a process is blocked reading the terminal. Only Linux tells.

        Such a reader holds a lock, for want of which a read of no bytes fails.
        """
        try:
            probe = os.open(self._device, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                os.read(probe, 0)
            finally:
                os.close(probe)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def has_children(self) -> bool:
        """Whether more than the command itself runs."""
        from bob_tui.terminal.tree import followers

        return self.started and len(followers(self._warden)) > 1

    def drain(self) -> None:
        """Passes on what is waiting, unless that would take long."""
        left, deadline = BUFFERED_BYTES, time.thread_time() + 4 * PORTION_SECONDS
        while left > 0 and time.thread_time() < deadline and (count := self._read()):
            left -= count

    async def _read_remains(self) -> None:
        """Passes on all that has been written so far."""
        left = BUFFERED_BYTES
        while left > 0 and (count := self._read()):
            left -= count
            await asyncio.sleep(0)

    def _read(self) -> int:
        """How much was read, or 0 if that was all."""
        data, portion = bytearray(), self._portion
        try:
            while len(data) < portion and (chunk := os.read(self._master, portion - len(data))):
                data += chunk
        except BlockingIOError:
            pass
        except OSError:  # EIO: nobody has the terminal open any more
            if self._master >= 0:
                self._loop.remove_reader(self._master)
        if data:
            started = time.thread_time()
            self._on_output(bytes(data))
            if time.thread_time() - started > PORTION_SECONDS:
                self._portion = max(portion // 4, SMALLEST_PORTION)
            elif len(data) == portion:
                self._portion = min(2 * portion, READ_BYTES)
        return portion if len(data) == portion else 0

    def _send(self) -> None:
        if self._master < 0:
            return
        try:
            del self._unsent[: os.write(self._master, self._unsent[:WRITE_BYTES])]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        if self._unsent:
            self._loop.add_writer(self._master, self._send)
        else:
            self._loop.remove_writer(self._master)

    async def _listen(self, line: socket.socket) -> None:
        """The spawner's `started` may come after the warden's words."""
        said: dict[str, str] = {}
        while not (self.started and "gone" in said):
            data, descriptors = await self._receive(line)
            if not data:
                self._loop.remove_reader(line.fileno())
                await self._end_unwatched_tree()
                return
            for message in data.decode(errors="replace").splitlines():
                word, _, rest = message.partition(" ")
                said[word] = rest
            self._device = said.get("terminal", "")
            if "failed" in said:
                self.failure = said["failed"]
                return
            if descriptors:
                self._attach(descriptors[0], int(said["started"]))
            if self.started and "exited" in said:
                await self._read_remains()
                self.exit_code = int(said["exited"])
            self._on_change()

    async def _receive(self, line: socket.socket) -> tuple[bytes, list[int]]:
        while True:
            try:
                return socket.recv_fds(line, READ_BYTES, 1)[:2]
            except BlockingIOError:
                self._readable.clear()
                await self._readable.wait()
            except ConnectionError:
                return b"", []

    def _attach(self, master: int, warden: int) -> None:
        self._master, self._warden = master, warden
        os.set_inheritable(master, False)
        os.set_blocking(master, False)
        self._loop.add_reader(master, self._read)
        self.resize(self.size)
        if self._unsent:
            self._send()

    async def _end_unwatched_tree(self) -> None:
        from bob_tui.terminal.tree import end_tree

        if self.started:
            await asyncio.to_thread(end_tree, self._warden)
        else:
            self.failure = "the process that starts commands was killed"

    def _release(self) -> None:
        if self._master >= 0:
            self._loop.remove_reader(self._master)
            self._loop.remove_writer(self._master)
            os.close(self._master)
        self._master, self._line, self.gone = -1, None, True
        self._unsent.clear()
        self._on_change()
