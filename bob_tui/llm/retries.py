"""When to try again. Every task that talks to one model shares one pause."""

import asyncio
import random
import time

from bob_tui.llm.model import Listener

DELAYS = (0.5, 1, 2, 4, 8, 15, 30, 60)
LONGEST_WAIT = 900


class Pause:
    """When one task is told to slow down, its siblings wait too rather than be told in turn."""

    def __init__(self) -> None:
        self._until, self._reason = 0.0, ""

    def extend(self, seconds: float, reason: str) -> None:
        if (until := time.time() + seconds) > self._until:
            self._until, self._reason = until, reason

    async def wait(self, listener: Listener) -> None:
        while (seconds := self._until - time.time()) > 0:
            listener.retrying(self._reason, self._until)
            await asyncio.sleep(seconds)


def backoff(failures: int) -> float:
    """Jitter keeps tasks that failed together from trying again together."""
    return DELAYS[failures - 1] * random.uniform(0.8, 1.2)
