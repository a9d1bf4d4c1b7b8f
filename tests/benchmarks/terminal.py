"""A flood of output beside `script`, a trivial command's round trip, and leaks.

All but the last figure come from the installed command on a terminal, with a scripted model.
"""

import asyncio
import contextlib
import gc
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bob_tui.protocol.terminal import WatchTerminal
from bob_tui.terminal.jobs import Jobs
from tests.support.model_server import ModelServer
from tests.support.programs import commit_all
from tests.support.screen import BOB_TUI, Screen, engines_of, model_environment

FLOOD = "seq 1 5000000"
COMMANDS = 1000
COMMANDS_PER_REPLY = 50


@contextlib.contextmanager
def workbench():
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch, ModelServer() as model:
        ws = Path(scratch, "ws")
        ws.mkdir()
        for number in range(50):
            (ws / f"module{number}.py").write_text(f"VALUE = {number}\n")
        Path(scratch, ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n"
        )
        os.environ["HOME"] = scratch
        commit_all(ws)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "TMPDIR": scratch,
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "BOB_TUI_KEEP_WARM_SECONDS": "0",
            **model_environment(model),
        }
        screen = Screen([BOB_TUI, "--auto-approve"], ws, environment)
        try:
            screen.shows("scripted")
            turn(screen, model, [["echo warm"]])
            yield screen, model, engines_of(scratch)[0]
        finally:
            screen.close()
            for engine in engines_of(scratch):
                engine.kill()


def turn(screen, model, replies, meanwhile=None):
    """Runs each reply's commands, and gives the seconds between one request and the next."""
    arrivals, done = [], f"Finished {time.monotonic_ns()}"

    def arrived(request):
        arrivals.append(time.perf_counter())
        return True

    for commands in replies:
        model.reply(
            calls=[("execute_command", {"command": each}) for each in commands], when=arrived
        )
    model.reply(done, when=arrived)
    screen.type("Go on.\r")
    while len(arrivals) <= len(replies):
        meanwhile() if meanwhile and arrivals else screen.pump()
    screen.shows(done)
    model.requests.clear()
    return [later - earlier for earlier, later in itertools.pairwise(arrivals)]


def under_script():
    flags = ["-q", "/dev/null", "sh", "-c", FLOOD]
    flags = flags if sys.platform == "darwin" else ["-qc", FLOOD, "/dev/null"]
    started = time.perf_counter()
    subprocess.run(
        ["script", *flags], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - started


def flood(screen, model):
    echoes, ours, theirs = [], [], []

    def type_a_key():
        for key, visible in (("§", True), ("\x7f", False)):
            pressed = time.perf_counter()
            screen.type(key)
            screen.until(lambda visible=visible: ("§" in screen.text) == visible)
            echoes.append(time.perf_counter() - pressed)
            screen.idle(0.05)

    for round in range(3):
        theirs.append(under_script())
        ours += turn(screen, model, [[f"{FLOOD} # {round}"]], type_a_key)
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(f"{FLOOD}: {ours:.2f} s, {ours / theirs:.2f} times script's {theirs:.2f} s (target 1.25)")
    echo = statistics.quantiles(echoes, n=20)[-1] * 1000
    print(f"key echo meanwhile, p95 of {len(echoes)}: {echo:.1f} ms (target 16)")


def round_trip(screen, model):
    seconds = turn(screen, model, [[f"echo {number}"] for number in range(40)])
    median = statistics.median(seconds) * 1000
    print(f"a trivial command's round trip, p50: {median:.1f} ms (target 40)")


def leaks(screen, model, engine):
    def run(count, label):
        commands = [f"echo {label}{number}" for number in range(count)]
        starts = range(0, count, COMMANDS_PER_REPLY)
        turn(screen, model, [commands[start : start + COMMANDS_PER_REPLY] for start in starts])
        screen.idle(0.5)
        tree = [engine, *engine.children(recursive=True)]
        resident = sum(process.memory_info().rss for process in tree) / 2**20
        return len(tree), sum(process.num_fds() for process in tree), resident

    before, after = run(100, "a"), run(COMMANDS, "b")
    processes, descriptors, memory = (new - old for old, new in zip(before, after, strict=True))
    print(
        f"after {COMMANDS:,} commands: {processes:+} processes, {descriptors:+} descriptors "
        f"(target 0), {memory:+.1f} MiB (the conversation itself grows)"
    )


async def growth_without_a_conversation():
    with tempfile.TemporaryDirectory() as scratch:
        jobs, sizes = Jobs(Path(scratch), Path(scratch), dict(os.environ), lambda event: None), []
        for count in (200, COMMANDS):
            for _ in range(count):
                job = jobs.start(r"printf 'drawn\ragain'", Path(scratch), "agent")
                await jobs.watch(WatchTerminal(job.id, 120, 12))
                await job.until(lambda job=job: not job.alive)
            gc.collect()
            sizes.append(psutil.Process().memory_info().rss / 2**20)
        await jobs.close()
    print(f"of which the commands and their screens: {sizes[1] - sizes[0]:+.1f} MiB (target 0)")


def main():
    with workbench() as (screen, model, engine):
        round_trip(screen, model)
        flood(screen, model)
        leaks(screen, model, engine)
    asyncio.run(growth_without_a_conversation())


if __name__ == "__main__":
    main()
