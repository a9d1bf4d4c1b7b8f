"""Hands input to the app in order."""

import asyncio
import contextlib
import time
from collections import deque
from typing import Any

from textual import events
from textual.app import App
from textual.message import Message
from textual.message_pump import MessagePump
from textual.widget import Widget

# A key has had its effect by then, or waits for something that must not hold up the next.
SETTLE_SECONDS = 0.1


class Delivery:
    """Textual picks a key's widget on arrival but acts on it later, in that widget's own queue.

    A slow link delivers many keys at once, so each waits until the one before has had its effect:
    text typed after Tab reaches the next pane, and Enter never overtakes the text before it.
    """

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting: deque[Message] = deque()
        self._task: asyncio.Task[None] | None = None
        self._previous: Message | None = None
        self._previous_at = 0.0

    def send(self, message: Message) -> None:
        if self._waiting or self._must_wait(message):
            self._waiting.append(message)
            if len(self._waiting) == 1:
                self._task = asyncio.create_task(self._send_waiting())
        else:
            self._post(message)

    def close(self) -> None:
        self._waiting.clear()
        if self._task:
            self._task.cancel()

    async def _send_waiting(self) -> None:
        while self._waiting:
            if self._must_wait(self._waiting[0]):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(SETTLE_SECONDS):
                        await self._settle()
            self._post(self._waiting.popleft())

    def _post(self, message: Message) -> None:
        if _is_typed(message):
            self._previous, self._previous_at = message, time.monotonic()
        self._app.post_message(message)

    def _must_wait(self, message: Message) -> bool:
        if not _is_typed(message) or time.monotonic() - self._previous_at > SETTLE_SECONDS:
            return False
        editing = hasattr(self._focused(), "cursor_screen_offset")
        return not (editing and _is_text(message) and _is_text(self._previous))

    def _focused(self) -> Widget | None:
        return self._app.focused if self._app.screen_stack else None

    async def _settle(self) -> None:
        """Follows the way that a key takes: app, focused widget, and up to the app again."""
        await _drained(self._app)
        start = self._focused() or next(reversed(self._app.screen_stack), self._app)
        for node in [*start.ancestors_with_self, self._app]:
            await _drained(node)


async def _drained(node: MessagePump) -> None:
    reached = asyncio.Event()
    if node.call_later(reached.set):
        await reached.wait()


def _is_typed(message: Message) -> bool:
    return isinstance(message, events.Key | events.Paste)


def _is_text(message: Message | None) -> bool:
    return isinstance(message, events.Key) and message.is_printable
