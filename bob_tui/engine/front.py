"""The engine's end of one connection."""

import asyncio
from collections.abc import Callable

import msgspec

from bob_tui import __version__
from bob_tui.protocol.base import PROTOCOL_VERSION
from bob_tui.protocol.codec import Call, Greeting, encode_line

# A front end that is this far behind has stopped reading. It can attach again.
_BACKLOG_LIMIT = 512 * 2**20


class Front(asyncio.Protocol):
    """Writing never waits, so a slow front end cannot hold up the work."""

    def __init__(
        self, on_call: Callable[["Front", Call], None], on_leave: Callable[["Front"], None]
    ) -> None:
        self._on_call, self._on_leave = on_call, on_leave
        self._unread = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        self._transport = transport
        self.send(encode_line(Greeting(PROTOCOL_VERSION, __version__)))

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._on_call(self, msgspec.json.decode(line, type=Call))

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_leave(self)

    def send(self, line: bytes) -> None:
        if self._transport.is_closing():
            return
        if self._transport.get_write_buffer_size() > _BACKLOG_LIMIT:
            self._transport.abort()
        else:
            self._transport.write(line)

    def close(self) -> None:
        self._transport.close()
