"""Modes and the task tree."""

from bob_tui.agent.access import find_mode
from bob_tui.agent.delegation import end_task
from bob_tui.agent.plans import hand_over_plan
from bob_tui.agent.session import Session
from bob_tui.engine.handlers import handles
from bob_tui.protocol.base import UserError
from bob_tui.protocol.tasks import CancelTask, HandOverPlan, ModeSet, SendBack, SetMode


@handles(SetMode)
async def set_mode(session: Session, request: SetMode) -> None:
    task = session.task(request.task)
    if task.kind == "subagent":
        raise UserError("A subagent works in its parent's mode. Change that one.")
    session.emit(ModeSet(task.id, find_mode(session.library, request.mode).slug))


@handles(SendBack)
async def send_back(session: Session, request: SendBack) -> None:
    task = session.task(request.task)
    if task.kind != "subtask":
        raise UserError("Only a subtask can be sent back.")
    await session.stop(task.id)
    end_task(session, task, "done", request.summary or task.last_answer)


@handles(CancelTask)
async def cancel(session: Session, request: CancelTask) -> None:
    task = session.task(request.task)
    await session.stop(task.id)
    if task.kind != "root" and not task.ended:
        end_task(session, task, "cancelled", task.last_answer)


@handles(HandOverPlan)
async def hand_over(session: Session, request: HandOverPlan) -> None:
    await hand_over_plan(session, session.task(request.task))
