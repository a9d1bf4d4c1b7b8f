"""What is spent in and around litellm: the first request, a chunk, a round trip and memory."""

import asyncio
import itertools
import os
import statistics
import subprocess
import sys
import time

import psutil

from bob_tui.llm.loading import OFFLINE
from bob_tui.llm.messages import MessageWriter
from bob_tui.llm.model import Prompt
from bob_tui.llm.tokens import prompt_tokens
from bob_tui.protocol.conversation import ModelReplied, Result, ToolCall, ToolFinished
from tests.benchmarks.scratch import scratch
from tests.support.replies import Reply
from tests.support.screen import BOB_TUI, Screen, engines_of
from tests.support.talk import Talk
from tests.support.wires import WIRES

CHUNKS, STEPS = 5000, 50


def seconds_to_import():
    code = "import litellm, os; os._exit(0)"
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | OFFLINE, check=True)
    return time.perf_counter() - started


def through_the_app(workspace, model):
    """Seconds to the first request, a round trip's milliseconds, and idle MiB."""
    arrivals = []

    def respond(request):
        arrivals.append(time.perf_counter())
        (workspace / (name := f"{len(arrivals)}.py")).write_text("n = 1\n" * 20)
        done = len(arrivals) > STEPS
        return Reply("All read.") if done else Reply(calls=[("read_file", {"path": name})])

    model.responder, started = respond, time.perf_counter()
    screen = Screen([BOB_TUI, "Read them."], workspace, dict(os.environ))
    try:
        screen.shows("All read.")
        processes = {*engines_of(workspace.parent), *psutil.Process().children(recursive=True)}
        memory = [process.memory_full_info() for process in processes]
        screen.type("/quit\r")
        screen.exit_status()
    finally:
        screen.close()
    trip = statistics.median(later - earlier for earlier, later in itertools.pairwise(arrivals))
    size = sum(getattr(each, "pss", each.rss) for each in memory)
    return arrivals[0] - started, trip * 1000, size / 2**20


async def stream(model, wire):
    """Microseconds of this thread's CPU for a chunk, and milliseconds after the last word."""
    talk, last_word = Talk(model).use(wire), [0.0]
    talk.delta = lambda *parts, **named: last_word.__setitem__(0, time.perf_counter())
    model.responder = lambda request: Reply(" ".join(map(str, range(CHUNKS))))
    model.reply("Warm.")
    await talk.reply()
    talk.say()
    started = time.thread_time()
    await talk.reply()
    tail = time.perf_counter() - last_word[0]
    return (time.thread_time() - started) / CHUNKS * 1e6, tail * 1000


def microseconds_to_write_a_request(turns):
    writer, history, times = MessageWriter("m", True), [], []
    for number in range(turns + STEPS):
        call = ToolCall(f"{number:09}", "read_file", {"path": f"{number}.py"})
        history.append(ModelReplied("root", str(number), calls=(call,), model="m"))
        history.append(ToolFinished("root", call.id, Result("1 | n = 1\n" * 20)))
        started = time.thread_time()
        prompt_tokens(prompt := Prompt({"all": "Be brief. " * 300}, history))
        writer.messages(prompt)
        times.append(time.thread_time() - started)
    return statistics.median(times[turns:]) * 1e6


def main():
    with scratch() as (_, workspace, model):
        runs = [(seconds_to_import(), *through_the_app(workspace, model)) for _ in range(3)]
        importing, first, trip, memory = map(statistics.median, zip(*runs, strict=True))
        print(
            f"first request, cold: {first:.2f} s, {first / importing:.2f} × importing litellm "
            f"({importing:.2f} s); target 1.15 ×"
        )
        print(f"tool round trip: {trip:.1f} ms; target 16")
        print(f"idle memory: {memory:.0f} MiB; target 301")
        for wire in WIRES:
            chunk, tail = asyncio.run(stream(model, wire))
            print(
                f"{wire}: {chunk:.0f} µs a chunk, {tail:.0f} ms after the last word; target 60 ms"
            )
    short, long = map(microseconds_to_write_a_request, (20, 2000))
    print(f"writing a request: {short:.0f} µs at 20 turns, {long:.0f} µs at 2,000")


if __name__ == "__main__":
    main()
