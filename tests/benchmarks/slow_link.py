"""A 20 KB answer at 400 chunks a second, with keys typed meanwhile, on a fast and a slow link.

The side panes are full. On the slow link the answer is also paged through while keys are typed.
"""

import time

import psutil

from tests.benchmarks.remote import markdown, p95, scratch_machine

KEYS = "zqxjkvbwyfgp" * 4
LAST_WORD = "ENDOFANSWER"
PAGE_UP, PAGE_DOWN = "\x1b[5~", "\x1b[6~"


def chunks(text, times):
    """Four characters each. `times` gets the moment at which the last had been sent."""
    for start in range(0, len(text), 4):
        delta = {"content": text[start : start + 4]}
        yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    times.append(time.perf_counter())
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}


def echoes(screen, keys, before=lambda count: ""):
    delays = []
    for count, key in enumerate(keys, 1):
        screen.type(before(count))
        screen.idle(0.03)
        typed = keys[:count]
        delays.append(screen.timed(lambda k=key: screen.type(k), lambda t=typed: t in screen.text))
        screen.idle(max(0, 0.17 - delays[-1] / 1000))
    return delays


def fill_side_panes(model):
    todos = "\n".join(f"[ ] {line[:36]}" for line in markdown(1_000).split("\n")[2:5] * 3)
    code = "\n".join(line[:36] for line in markdown(4_000).split("\n") if line[:1] == " ")
    written = ("write_file", {"path": "jobs.py", "content": code})
    model.reply(calls=[("update_todo_list", {"todos": todos}), written])


def measure(bits_per_second):
    with scratch_machine() as (model, _, start):
        screen, times = start("--auto-approve", bits_per_second=bits_per_second), []
        fill_side_panes(model)
        model.reply("Warmed up.")
        model.reply(raw=chunks(markdown(20_000) + LAST_WORD, times), rate=400)
        screen.shows("scripted")
        screen.type("Hello\r")
        screen.shows("Warmed up.")
        screen.idle(0.5)
        app = psutil.Process(screen.process.pid)
        written, cpu = len(screen.output), sum(app.cpu_times()[:2])
        screen.type("Explain\r")
        screen.shows("Part 1")
        figures = {"echo": p95(echoes(screen, KEYS))}
        screen.shows(LAST_WORD)
        shown = time.perf_counter()
        screen.idle(0.5)
        figures["late"] = (shown - times[0]) * 1000
        figures["written"] = (len(screen.output) - written) / 1024
        figures["cpu"] = sum(app.cpu_times()[:2]) - cpu
        written = len(screen.output)
        screen.idle(0.5)
        figures["idle"] = len(screen.output) - written
        if not bits_per_second:
            return figures
        screen.type("\x15")
        screen.hides(KEYS[:4])
        paging = echoes(screen, KEYS[:16], lambda count: (PAGE_UP if count < 9 else PAGE_DOWN) * 2)
        return figures | {"paging": p95(paging)}


def main():
    fast = measure(0)
    print("Fast link")
    print(f"  written to the terminal  {fast['written']:6.0f} KiB  (target 100)")
    print(f"  key echo p95             {fast['echo']:6.1f} ms   (target 10)")
    print(f"  last word late by        {fast['late']:6.0f} ms   (target 60)")
    print(f"  the app's CPU            {fast['cpu']:6.2f} s")
    print(f"  written while idle       {fast['idle']:6.0f} B    (target 0)")
    slow = measure(256_000)
    print("256 kbit/s")
    print(f"  key echo p95             {slow['echo']:6.0f} ms   (target 150)")
    print(f"  last word late by        {slow['late']:6.0f} ms   (target 500)")
    print(f"  key echo p95, paging     {slow['paging']:6.0f} ms")


if __name__ == "__main__":
    main()
