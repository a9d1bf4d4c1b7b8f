"""Looking at commands from outside."""

import contextlib
import os

import psutil

from bob_tui.protocol.terminal import JobList, TerminalFrame
from tests.support.agent import until


def running_in(folder):
    """The command lines of the live processes that work in this folder."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and process.cwd() == str(folder):
                found.append(" ".join(process.cmdline()))
    return found


def listed(state):
    return state.status(JobList).jobs


async def start_command(agent, command, **arguments):
    """Has the model run a command, and returns its job without waiting for its end."""
    known = {job.id for job in listed(agent.state)}
    agent.model.reply(calls=[("execute_command", {"command": command, **arguments})])
    agent.model.reply("Done.")
    await agent.say()
    new = await until(lambda: [job for job in listed(agent.state) if job.id not in known])
    return agent.session.jobs.find(new[0].id)


def picture(events):
    """The text that these events' frames add up to."""
    rows, height = {}, 0
    for event in events:
        if isinstance(event, TerminalFrame):
            rows, height = rows | event.rows, event.height
    return "\n".join("".join(run[0] for run in rows.get(y, ())) for y in range(height))


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
