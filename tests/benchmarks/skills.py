"""What 200 skills add to the first request and to the time until typing shows."""

import asyncio
import statistics
import time

from tests.benchmarks.scratch import scratch, seconds_until_typing_shows
from tests.support.agent import Agent
from tests.support.project import put

SKILLS = 200
BODY = "Check the release notes against the commits, and say what is missing.\n" * 80


async def seconds_to_first_answer(workspace, model):
    """From opening a session, which reads every file, with litellm already loaded."""
    agent = Agent(workspace, model)
    started = time.perf_counter()
    await agent.turn("Hello")
    seconds = time.perf_counter() - started
    await agent.close()
    return seconds


async def first_answers(workspaces, model):
    return [[await seconds_to_first_answer(each, model) for each in workspaces] for _ in range(16)]


def report(what, pairs, target):
    bare, full = (statistics.median(each) * 1000 for each in zip(*pairs, strict=True))
    print(f"{what}: {bare:.0f} ms, {SKILLS} skills {full:.0f} ms: {full - bare:+.0f} ms ({target})")


def main():
    with scratch() as (_, bare, model):
        full = bare.with_name("skills")
        for number in range(SKILLS):
            about = f"Does job {number}{': carefully' * (number % 10 == 0)}. Use it for releases."
            front = f"name: job-{number}\ndescription: {about}\nmetadata:\n  user-invocable: true"
            put(full, f".bob/skills/job-{number}/SKILL.md", f"---\n{front}\n---\n{BODY}")
        typing = [[seconds_until_typing_shows(each) for each in (bare, full)] for _ in range(5)]
        report("Typing shows", typing, "target: no change")
        report(
            "First request",
            asyncio.run(first_answers((bare, full), model))[1:],
            "target: under 50 ms",
        )
        assert f"job-{SKILLS - 1}" in str(model.requests[-1])


if __name__ == "__main__":
    main()
