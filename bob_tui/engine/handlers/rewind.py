"""Rewinding, and this session's changes."""

import asyncio

from bob_tui.agent import restoring
from bob_tui.agent.file_history import changes_made, rewind_points, whole_session
from bob_tui.agent.session import Session
from bob_tui.engine.handlers import handles
from bob_tui.protocol.changes import FileChange
from bob_tui.protocol.rewind import (
    ListRewindPoints,
    PreviewRewind,
    RevertChanges,
    Rewind,
    RewindPlan,
    RewindPoint,
    SessionChanges,
)


@handles(ListRewindPoints)
async def list_points(session: Session, request: ListRewindPoints) -> tuple[RewindPoint, ...]:
    await session.checkpoints.catch_up()
    return rewind_points(session.state)


@handles(PreviewRewind)
async def preview(session: Session, request: PreviewRewind) -> RewindPlan:
    return await restoring.preview(session, request.point)


@handles(Rewind)
async def rewind(session: Session, request: Rewind) -> str:
    return await restoring.rewind(session, request.point, request.changes, request.conversation)


@handles(SessionChanges)
async def session_changes(session: Session, request: SessionChanges) -> tuple[FileChange, ...]:
    await session.checkpoints.catch_up()
    stretch = whole_session(session.state, request.task and session.task(request.task).id)
    root, blobs = session.workspace.root, session.checkpoints.blobs
    return await asyncio.to_thread(changes_made, stretch, root, blobs)


@handles(RevertChanges)
async def revert(session: Session, request: RevertChanges) -> str:
    return await restoring.revert(session, request.changes)
