"""The two ways into a workflow, and what each leaves in the conversation however it ends."""

from __future__ import annotations

import asyncio
import itertools
from typing import TYPE_CHECKING

from bob_tui.agent.workflows.running import Run
from bob_tui.protocol.base import UserError, new_id
from bob_tui.protocol.conversation import ModelReplied, Result, Told, TurnStarted
from bob_tui.tools.base import Interrupted

if TYPE_CHECKING:
    from bob_tui.agent.session import Session
    from bob_tui.customize.workflows import Workflow
    from bob_tui.store.state import TaskState


async def run_called(session: Session, task: TaskState, call: str, name: str, text: str) -> Result:
    """For `start_workflow`."""
    workflows = session.library.workflows
    if name not in workflows:
        raise UserError(f"There is no workflow {name!r}. There are: {', '.join(workflows)}.")
    run = Run(session, task, call, workflows[name], text)
    try:
        finished = await run.all_steps()
    except asyncio.CancelledError:
        raise Interrupted(Result(run.report(run.stopped), "interrupted", "interrupted")) from None
    except UserError as error:
        return Result(run.report(str(error)), "error")
    return Result(run.report(*run.requests), summary="done" if finished else "stopped")


async def run_typed(session: Session, task: TaskState, workflow: Workflow, text: str) -> None:
    """For a slash command. The report stands as the answer to it."""
    run = Run(session, task, "", workflow, text)
    turn = itertools.takewhile(lambda e: not isinstance(e, TurnStarted), reversed(task.transcript))
    interrupts_work = any(isinstance(event, ModelReplied) and event.calls for event in turn)
    try:
        await run.all_steps()
    except asyncio.CancelledError:
        session.emit(ModelReplied(task.id, new_id(), run.report(run.stopped)))
        raise
    except UserError as error:
        if report := run.report():
            session.emit(ModelReplied(task.id, new_id(), report))
        session.emit(Told(task.id, new_id(), workflow.title, str(error)))
        raise
    session.emit(ModelReplied(task.id, new_id(), run.report()))
    if requests := [*run.requests, *["Go on with your earlier work."] * interrupts_work]:
        session.emit(Told(task.id, new_id(), workflow.title, "\n\n".join(requests)))
