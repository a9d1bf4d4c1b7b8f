"""One language server's process, and the JSON-RPC link to it. Messages stay plain JSON."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.protocol import default_converter
from pygls.protocol.json_rpc import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
)

from bob_tui.protocol.base import UserError

# pygls warns of every notification that has no handler.
logging.getLogger("pygls").addHandler(logging.NullHandler())
logging.getLogger("pygls").propagate = False

_CONTENT_MODIFIED, _SERVER_CANCELLED = -32801, -32802


class ServerError(UserError):
    """Its message goes on from the server's name."""


class Connection(JsonRPCClient):
    def __init__(self, handlers: Mapping[str, Callable[[Any], Any]]) -> None:
        converter = default_converter()  # type: ignore[no-untyped-call]
        for kind in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
            converter.register_structure_hook(kind, _plain)
        super().__init__(converter_factory=lambda: converter)
        for method, handler in handlers.items():
            self.feature(method)(_function(handler))
        self._complaints = b""
        self._drain: asyncio.Task[None] | None = None

    async def start(self, command: Sequence[str], root: Path, environment: dict[str, str]) -> None:
        try:
            await self.start_io(*command, cwd=root, env=environment, start_new_session=True)
        except OSError as error:
            raise ServerError(f"could not be run ({error.strerror})") from error
        self._drain = asyncio.create_task(self._drain_errors())
        self._async_tasks.append(self._drain)

    @property
    def alive(self) -> bool:
        return self._server is not None and self._server.returncode is None and not self.stopped

    async def request(self, method: str, params: Any = None) -> Any:
        while self.alive:
            try:
                return await self.protocol.send_request_async(method, params)
            except JsonRpcException as error:
                if error.code not in (_CONTENT_MODIFIED, _SERVER_CANCELLED):
                    raise ServerError(f"refused ({str(error.message)[:200]})") from error
                await asyncio.sleep(0.1)  # it is still loading, and asks to be asked again
            except RuntimeError:  # how pygls fails a request when the process ends
                break
        if self._drain:  # its last words may still be in the pipe
            await asyncio.wait([self._drain], timeout=0.5)
        words = self._complaints.decode(errors="replace").strip().partition("\n")[0][:200]
        raise ServerError(f"stopped ({words})" if words else "stopped")

    def notify(self, method: str, params: Any = None) -> None:
        if self.alive:
            self.protocol.notify(method, params)

    async def close(self, politely: bool) -> None:
        """Ends the server and whatever it started."""
        process = self._server
        if process is None:
            return
        try:
            if politely and self.alive:
                with suppress(TimeoutError, ServerError):
                    async with asyncio.timeout(0.5):
                        await self.request("shutdown")
                        self.notify("exit")
                        await process.wait()
        finally:
            self._server = None
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 1)
        for task in self._async_tasks:
            task.cancel()
        await asyncio.gather(*self._async_tasks, return_exceptions=True)

    async def _drain_errors(self) -> None:
        stream = self._server and self._server.stderr
        while stream and (chunk := await stream.read(65536)):
            self._complaints = chunk[:1000]


def _plain(message: dict[str, Any], kind: Any) -> Any:
    return kind(**{each.name: message.get(each.name) for each in kind.__attrs_attrs__})


def _function(handler: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """pygls sets attributes on a handler, which a bound method does not take."""
    return lambda params: handler(params)  # noqa: PLW0108
