"""Takes files and the conversation back, in a way that can itself be taken back."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from bob_tui.agent.file_history import find_point, plan_rewind, since, whole_session
from bob_tui.agent.session import Session
from bob_tui.diff.model import LINK, REGULAR
from bob_tui.protocol.base import ROOT_TASK, UserError, new_id
from bob_tui.protocol.changes import FileChange
from bob_tui.protocol.conversation import Told, UserSaid
from bob_tui.protocol.rewind import Restored, RewindPlan, Transition
from bob_tui.protocol.session import ConversationRewound, RewindUndone
from bob_tui.protocol.text import counted
from bob_tui.store.blobs import Blobs
from bob_tui.store.state import title_of
from bob_tui.tools.edit_results import MAX_QUOTED_BYTES, quoted_patch
from bob_tui.tools.edit_target import reads_freely
from bob_tui.workspace.files import NOT_OWNER, Content, read_content
from bob_tui.workspace.snapshot import keep
from bob_tui.workspace.undoing import carry_over, change_between
from bob_tui.workspace.writing import StaleFileError, WriteError, write_changes_in_thread

_NAMED_FILES = 40


async def preview(session: Session, point: str) -> RewindPlan:
    await session.checkpoints.catch_up()
    stretch = since(session.state, find_point(session.state, point))
    root, blobs = session.workspace.root, session.checkpoints.blobs
    return await asyncio.to_thread(plan_rewind, stretch, root, blobs)


async def rewind(
    session: Session, point_id: str, changes: Sequence[FileChange], conversation: bool
) -> str:
    """Stops the turn first. If files cannot be written, the conversation is left as it is."""
    point = find_point(session.state, point_id)
    is_undo = isinstance(point, Restored)
    conversation = conversation and (not isinstance(point, Restored) or point.conversation)
    if not (changes or conversation):
        return "Nothing was changed."
    await session.stop(ROOT_TASK)
    if isinstance(point, UserSaid):
        title = f"Undo the rewind to before “{title_of(point.text)}”"
    else:
        title = _opposite(point.title)
    mode = session.state.root.mode
    restored = await _restore(session, title, changes, conversation)
    if conversation:
        _cut_conversation(session, restored.id, point)
        if differing := since(session.state, point).chains():
            text = "The user went back to this point of the conversation. These files are not as "
            _tell(
                session,
                "Some files keep later changes",
                f"{text}they were then: {_named(differing)}.",
            )
    elif restored.files:
        paths = _named(each.path for each in restored.files)
        what = "undid an earlier restore of" if is_undo else "restored an earlier state of"
        _tell(
            session,
            "Files restored",
            f"The user {what}: {paths}. Read them again before you edit them.",
        )
    parts = [counted(len(restored.files), "file")] * bool(changes)
    parts += ["the conversation"] * conversation
    back_in = f", in {session.state.root.mode} mode" * (session.state.root.mode != mode)
    return f"Restored {' and '.join(parts)}{back_in}. /rewind can undo this."


async def revert(session: Session, changes: Sequence[FileChange]) -> str:
    if not changes:
        return "Nothing was reverted."
    what = changes[0].path if len(changes) == 1 else counted(len(changes), "file")
    done = f"Reverted changes to {what}"
    await _restore(session, f"Undo the revert of {what}", changes, conversation=False)
    _tell(session, done, await asyncio.to_thread(_revert_report, session, changes))
    return f"{done}. /rewind can undo this."


async def _restore(
    session: Session, title: str, changes: Sequence[FileChange], conversation: bool
) -> Restored:
    root, checkpoints = session.workspace.root, session.checkpoints
    private = {each.path for each in whole_session(session.state).transitions() if each.private}
    async with session.writing, checkpoints.writing([change.path for change in changes]):
        writes, steps = await asyncio.to_thread(
            _prepared, root, changes, checkpoints.blobs, private
        )
        try:
            await write_changes_in_thread(root, writes)
        except WriteError as error:
            if written := tuple(step for step in steps if step.path in error.written):
                session.emit(Restored(new_id(), title, time.time(), written))
            raise
        restored = Restored(new_id(), title, time.time(), tuple(steps), conversation)
        session.emit(restored)
        return restored


def _prepared(
    root: Path, changes: Sequence[FileChange], blobs: Blobs, private: set[str]
) -> tuple[list[FileChange], list[Transition]]:
    """Keeps what was typed since the preview, and saves each file before it is replaced."""
    writes, steps = [], []
    for change in changes:
        path = change.path
        present = None if change.before is None else read_content(root / path, path)
        mode = change.old_mode or (present.mode if present else REGULAR)
        shown = None if change.before is None else Content(change.before, mode)
        wanted = None if change.after is None else Content(change.after, change.new_mode or mode)
        result = carry_over(shown, wanted, present)
        if result.conflict:
            raise StaleFileError(f"{path} has changed since it was shown. No file was changed.")
        if result.content == present:
            continue
        saved = keep(blobs, present)
        if saved and saved.unkept:
            raise UserError(
                f"{path} could not be saved first: {saved.unkept}. No file was changed."
            )
        write = change_between(path, present, result.content)
        if present is None and path in private and write.new_mode != LINK:
            write = replace(write, new_mode=(write.new_mode or REGULAR) & ~NOT_OWNER)
        writes.append(write)
        was_private = bool(present and present.private)
        steps.append(Transition(path, saved, keep(blobs, result.content), private=was_private))
    return writes, steps


def _cut_conversation(session: Session, restore: str, point: UserSaid | Restored) -> None:
    if isinstance(point, UserSaid):
        session.emit(ConversationRewound(restore, point.id))
    else:
        session.emit(RewindUndone(point.id, restore))


def _opposite(title: str) -> str:
    verb, _, rest = title.partition(" ")
    return f"{'Redo' if verb == 'Undo' else 'Undo'} {rest}"


def _revert_report(session: Session, changes: Sequence[FileChange]) -> str:
    parts = ["The user reviewed the changes and reverted some. Do not bring them back unasked."]
    unquoted, size = [], 0
    for change in changes:
        if change.after is None:
            parts.append(f"{change.path} was deleted.")
        elif size < MAX_QUOTED_BYTES and reads_freely(session, change.path):
            patch, _ = quoted_patch(change)
            parts.append(f"{change.path}, from what it was (-) to what it is now (+):\n{patch}")
            size += len(patch)
        else:
            unquoted.append(change.path)
    if unquoted:
        parts.append(f"Read these again before you edit them: {_named(unquoted)}.")
    return "\n\n".join(parts)


def _named(paths: Iterable[str]) -> str:
    listed = list(paths)
    more = len(listed) - _NAMED_FILES
    return ", ".join(listed[:_NAMED_FILES]) + (f" and {more:,} more" if more > 0 else "")


def _tell(session: Session, label: str, text: str) -> None:
    for task in list(session.state.walk()):
        if not task.ended:
            session.emit(Told(task.id, new_id(), label, text))
