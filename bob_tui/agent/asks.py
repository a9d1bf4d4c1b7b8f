"""The one queue of things that wait for the user."""

import asyncio
from collections.abc import Callable

from bob_tui.protocol.asks import Answer, Ask, AskClosed, Asked, Declined
from bob_tui.protocol.base import Event, new_id


class Asks:
    def __init__(self, emit: Callable[[Event], None], nobody_there: bool) -> None:
        self._emit = emit
        self._nobody_there = nobody_there
        self._waiting: dict[str, asyncio.Future[Answer]] = {}

    async def ask(self, task: str, ask: Ask, asker: str) -> Answer:
        """Waits as long as it takes. Cancelling withdraws the ask."""
        if self._nobody_there:
            return Declined(nobody=True)
        asked = Asked(new_id(), task, asker, ask)
        self._waiting[asked.id] = asyncio.get_running_loop().create_future()
        self._emit(asked)
        try:
            return await self._waiting[asked.id]
        finally:
            del self._waiting[asked.id]
            self._emit(AskClosed(asked.id))

    def answer(self, ask: str, answer: Answer) -> None:
        """An answer to an ask that has been withdrawn meanwhile does nothing."""
        waiting = self._waiting.get(ask)
        if waiting and not waiting.done():
            waiting.set_result(answer)
