"""Runs the user's notify command. The engine does it, so that it works while detached."""

import asyncio
from asyncio.subprocess import DEVNULL

from bob_tui.agent.session import Session
from bob_tui.protocol.asks import Asked
from bob_tui.protocol.base import ROOT_TASK, Event
from bob_tui.protocol.conversation import TurnEnded
from bob_tui.protocol.text import one_line

_running: set[asyncio.Task[None]] = set()


def notify_of(session: Session, event: Event) -> None:
    command = session.settings.notify_command
    if not command:
        return
    if isinstance(event, Asked):
        news = "waits for you"
    elif isinstance(event, TurnEnded) and event.task == ROOT_TASK and event.outcome != "stopped":
        news = "has finished" if event.outcome == "done" else "has stopped on a problem"
    else:
        return
    message = one_line(f"bob-tui {news}: {session.state.root.title}")
    # Not the session's own background work: a detached session ends as its turn does.
    task = asyncio.create_task(_run(command, message, session.environment))
    _running.add(task)
    task.add_done_callback(_running.discard)


async def _run(command: str, message: str, environment: dict[str, str]) -> None:
    process = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", command, "bob-tui", message),
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        env=environment,
        start_new_session=True,
    )
    await process.wait()
