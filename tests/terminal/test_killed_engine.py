import subprocess
import sys

import psutil

from tests.support.screen import wait_until
from tests.support.terminal import running_in

ENGINE = """
import asyncio, os, pathlib, sys
from bob_tui.terminal.jobs import Jobs

async def main():
    folder = pathlib.Path(sys.argv[1])
    jobs = Jobs(folder / "output", folder, dict(os.environ), lambda event: None)
    jobs.start("trap '' TERM HUP; set -m; sleep 93 & nohup sleep 94 & wait", folder, "agent")
    jobs.start("(trap '' HUP; sleep 95) &", folder, "agent")
    jobs.open_shell()
    await asyncio.sleep(600)

asyncio.run(main())
"""


def test_nothing_outlives_an_engine_that_is_killed(ws):
    with subprocess.Popen([sys.executable, "-c", ENGINE, ws]) as engine:
        try:
            wait_until(lambda: {"sleep 93", "sleep 94", "sleep 95"} <= set(running_in(ws)))
            started = psutil.Process(engine.pid).children(recursive=True)
        finally:
            engine.kill()

    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(alive, started)), lambda: list(filter(alive, started)))
    assert not running_in(ws)
