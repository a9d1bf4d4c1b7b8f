"""The installed command at the far end of a slow link, and Markdown to stream over it."""

import contextlib
import os
import random
import select
import statistics
import time
from collections import deque
from unittest.mock import patch

from tests.benchmarks.scratch import scratch
from tests.support.screen import BOB_TUI, Screen, engines_of

PACKET = 1400
SECTION = """\
## Part {n}: the `import_{n}` job

The **loader** opens each file, checks its columns and passes the rows to the *writer*, which
decides when batch {n} is saved. A bad row is reported and skipped, so that one mistake never
costs the whole file and the operator sees every problem at once.

- Check the header with `verify_{n}()` before any row
- Save in batches, **never more than a thousand**

```python
def import_{n}(rows: list[dict], size: int = {n}) -> dict:
    counts = {{"saved": 0, "skipped": 0}}
    for row in rows[:size]:
        kind = "saved" if row.get("total") else "skipped"  # both are counted
        counts[kind] += 1
    return counts
```

"""


def markdown(size):
    """No two sections share a row, or scrolling would be cheaper than it really is."""
    chance, text = random.Random(size), []
    for number in range(1, size // len(SECTION) + 2):
        section = SECTION.format(n=number)
        for word in ("rows", "counts", "batch", "file", "the", "kind", "before"):
            section = section.replace(
                word, "".join(chance.sample("aeilnorst", chance.randint(3, 6)))
            )
        text.append(section)
    return "".join(text)


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


class RemoteScreen(Screen):
    """Like sshd, it takes all that the program writes at once, and queues it for the link."""

    def __init__(self, *arguments, bits_per_second=0, **options):
        super().__init__(*arguments, **options)
        self.bits_per_second = bits_per_second
        self._on_the_way = deque()

    def pump(self, seconds=0.001):
        if select.select([self.process.fd], [], [], min(seconds, 0.001))[0]:
            with contextlib.suppress(OSError):
                self._queue(os.read(self.process.fd, 1 << 16))
        while self._on_the_way and self._on_the_way[0][0] <= time.monotonic():
            data = self._on_the_way.popleft()[1]
            self.output += data
            self.terminal.feed(data)

    def _queue(self, data):
        for start in range(0, len(data), PACKET):
            packet = data[start : start + PACKET]
            free = max(time.monotonic(), self._on_the_way[-1][0] if self._on_the_way else 0)
            seconds = len(packet) * 8 / self.bits_per_second if self.bits_per_second else 0
            self._on_the_way.append((free + seconds, packet))

    def timed(self, action, condition):
        """Milliseconds from the action until the condition holds."""
        started = time.perf_counter()
        action()
        self.until(condition)
        return (time.perf_counter() - started) * 1000


@contextlib.contextmanager
def scratch_machine():
    """Gives a model, a workspace and a way to start the command, all under a home of their own."""
    variables = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "COLORTERM": "truecolor"}
    with (
        patch.dict(os.environ, variables, clear=True),
        scratch() as (_, workspace, model),
        contextlib.ExitStack() as stack,
    ):
        os.environ["BOB_TUI_KEEP_WARM_SECONDS"] = "60"
        environment = dict(os.environ)
        stack.callback(lambda: [engine.kill() for engine in engines_of(environment["TMPDIR"])])

        def start(*arguments, **options):
            screen = RemoteScreen([BOB_TUI, *arguments], workspace, environment, **options)
            stack.callback(screen.close)
            return screen

        yield model, workspace, start
