"""A flood of output beside `script`, a trivial command's round trip, and leaks.

All but the last figure come from the installed command, with a scripted model.
"""

import asyncio
import contextlib
import gc
import itertools
import multiprocessing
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
TRIVIAL = [[f"echo {number}"] for number in range(30)]
COMMANDS = 1000
COMMANDS_PER_REPLY = 50


@contextlib.contextmanager
def project():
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
        try:
            yield ws, environment, model
        finally:
            for engine in engines_of(scratch):
                engine.kill()


def script_replies(model, replies, done):
    """Gives the list that the requests' times of arrival will be added to."""
    arrivals = []

    def arrived(request):
        arrivals.append(time.perf_counter())
        return True

    for commands in replies:
        model.reply(
            calls=[("execute_command", {"command": each}) for each in commands], when=arrived
        )
    model.reply(done, when=arrived)
    return arrivals


def gaps(arrivals):
    return [later - earlier for earlier, later in itertools.pairwise(arrivals)]


def turn(screen, model, replies, meanwhile=None):
    """Runs each reply's commands, and gives the seconds between one request and the next."""
    done = f"Finished {time.monotonic_ns()}"
    arrivals = script_replies(model, replies, done)
    screen.type("Go on.\r")
    while len(arrivals) <= len(replies):
        meanwhile() if meanwhile and arrivals else screen.pump()
    screen.shows(done)
    model.requests.clear()
    return gaps(arrivals)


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

    for round in range(5):
        theirs.append(under_script())
        ours += turn(screen, model, [[f"{FLOOD} # {round}"]], type_a_key)
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(f"{FLOOD}: {ours:.2f} s, {ours / theirs:.2f} times script's {theirs:.2f} s (target 1.25)")
    echo = statistics.quantiles(echoes, n=20)[-1] * 1000
    print(f"key echo meanwhile, p95 of {len(echoes)}: {echo:.1f} ms (target 16)")
    return theirs


def round_trip(screen, model):
    seconds = turn(screen, model, TRIVIAL)
    median = statistics.median(seconds) * 1000
    print(f"a trivial command's round trip, p50: {median:.1f} ms (target 40)")


def headless(ws, environment, model, script_seconds):
    arrivals = script_replies(model, [*TRIVIAL, [FLOOD]], "Finished.")
    command = [BOB_TUI, "run", "--auto-approve", "Go on."]
    subprocess.run(command, cwd=ws, env=environment, input=b"", capture_output=True, check=True)
    *trivial, flooded = gaps(arrivals)
    print(
        f"through run: round trip {statistics.median(trivial) * 1000:.1f} ms (target 40), "
        f"{FLOOD} {flooded / script_seconds:.2f} times script's (target 1.25)"
    )


def leaks(screen, model, engine):
    def run(count, label):
        commands = [f"echo {label}{number}" for number in range(count)]
        starts = range(0, count, COMMANDS_PER_REPLY)
        turn(screen, model, [commands[start : start + COMMANDS_PER_REPLY] for start in starts])
        screen.idle(0.5)
        tree = [engine, *engine.children(recursive=True)]
        resident = sum(process.memory_info().rss for process in tree) / 2**20
        return len(tree), sum(process.num_fds() for process in tree), resident

    before, after = run(50, "a"), run(COMMANDS, "b")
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
    return sizes[1] - sizes[0]


def growth():
    return asyncio.run(growth_without_a_conversation())


def main():
    with project() as (ws, environment, model):
        with contextlib.closing(Screen([BOB_TUI, "--auto-approve"], ws, environment)) as screen:
            screen.shows("scripted")
            turn(screen, model, [["echo warm"]])
            round_trip(screen, model)
            script_seconds = flood(screen, model)
            # Neither is timed, so they can run side by side.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                grown = pool.apply_async(growth)
                leaks(screen, model, engines_of(environment["HOME"])[0])
                print(f"of which the commands and their screens: {grown.get():+.1f} MiB (target 0)")
        headless(ws, environment, model, script_seconds)


if __name__ == "__main__":
    main()
