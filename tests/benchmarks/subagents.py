"""Four subagents against one, on a slow model, through the installed command."""

import json
import os
import statistics
import subprocess
import time

from tests.benchmarks.scratch import scratch
from tests.support.model_server import Reply
from tests.support.requests import opens_with, results_in
from tests.support.screen import BOB_TUI

STEPS, WORDS, WORDS_A_SECOND = 3, 50, 100
TEXT = "word " * WORDS


def seconds_for(count, workspace, model):
    """From the parent's first request to its second, which holds all the summaries."""
    asked_at = []

    def respond(request):
        done = len(results_in(request))
        if opens_with("Job")(request):
            calls = [("read_file", {"path": f"{done}.py"})] if done < STEPS else []
            return Reply(TEXT, calls, rate=WORDS_A_SECOND)
        asked_at.append(time.perf_counter())
        jobs = [{"name": "explore", "description": f"Job {number}"} for number in range(count)]
        return Reply("Done.") if done else Reply(calls=[("spawn_subagent", job) for job in jobs])

    model.responder = respond
    command = [BOB_TUI, "run", "--format=json", "Go"]
    output = subprocess.check_output(command, cwd=workspace, env=os.environ, input=b"")
    assert json.loads(output)["stats"]["tool_calls"] == count * (STEPS + 1)
    return asked_at[1] - asked_at[0]


def main():
    with scratch() as (_, workspace, model):
        for number in range(STEPS):
            (workspace / f"{number}.py").write_text(f"value = {number}\n" * 200)
        pairs = [[seconds_for(count, workspace, model) for count in (1, 4)] for _ in range(3)]
    one, four = map(statistics.median, zip(*pairs, strict=True))
    print(f"One subagent {one:.2f} s, four {four:.2f} s: {four / one:.2f} times (target: 1.2)")


if __name__ == "__main__":
    main()
