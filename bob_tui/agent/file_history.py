"""Reads the session's checkpoints: where one can go back to, and what that would change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from bob_tui.protocol.base import Stored, UserError
from bob_tui.protocol.changes import FileChange
from bob_tui.protocol.conversation import MessageQueued, ModelReplied, ToolStarted, UserSaid
from bob_tui.protocol.rewind import (
    FilesChanged,
    LeftAlone,
    Restored,
    RewindPlan,
    RewindPoint,
    Transition,
    Version,
)
from bob_tui.protocol.text import counted, well_formed
from bob_tui.store.blobs import Blobs
from bob_tui.store.state import SessionState
from bob_tui.workspace.files import MEGABYTE, Content, read_content
from bob_tui.workspace.undoing import Undone, by_path, change_between, undo

MAX_PLAN_BYTES = 128 * MEGABYTE
_OURS = ("edit", "command", "restore")
Checkpoint = FilesChanged | Restored


@dataclass(frozen=True)
class Stretch:
    """The checkpoints that going back takes back. `unrecorded` commands died with an engine."""

    checkpoints: Sequence[Checkpoint]
    unrecorded: int = 0

    def transitions(self, kinds: Collection[str] = _OURS) -> list[Transition]:
        return [
            transition
            for each in self.checkpoints
            if (each.by if isinstance(each, FilesChanged) else "restore") in kinds
            for transition in each.files
        ]

    def chains(self) -> dict[str, list[Transition]]:
        return by_path(self.transitions())


def rewind_points(state: SessionState) -> tuple[RewindPoint, ...]:
    """Newest first. Only the messages of the conversation as it stands are offered."""
    live = {message.id for message in _messages(state)}
    points, differing, latest = [], set[str](), dict[str, Version | None]()
    for event in reversed(state.records):
        if isinstance(event, FilesChanged | Restored):
            for each in Stretch([event]).transitions():
                same = latest.setdefault(each.path, each.after) == each.before
                (differing.discard if same else differing.add)(each.path)
        if isinstance(event, Restored):
            files = len(differing if event.conversation else event.files)
            points.append(
                RewindPoint(event.id, "restore", event.title, event.at, files, event.conversation)
            )
        elif isinstance(event, UserSaid) and event.id in live:
            files = len(differing)
            points.append(
                RewindPoint(event.id, "message", event.text, event.at, files, task=event.task)
            )
    return tuple(points)


def find_point(state: SessionState, point: str) -> UserSaid | Restored:
    candidates: list[UserSaid | Restored] = [*_messages(state), *state.recorded(Restored)]
    if found := next((event for event in candidates if event.id == point), None):
        return found
    raise UserError("That message is no longer part of the conversation.")


def _messages(state: SessionState) -> list[UserSaid]:
    """Those that the user sent. A child task's first message is its parent's."""
    typed = {event.id for event in state.recorded(MessageQueued)}
    return [event for event in state.timeline if isinstance(event, UserSaid) and event.id in typed]


def since(state: SessionState, point: UserSaid | Restored) -> Stretch:
    """Undoing a restore that left the conversation alone takes back nothing else."""
    if isinstance(point, Restored) and not point.conversation:
        return Stretch([point])
    start = next(index for index, event in enumerate(state.records) if event is point)
    return _stretch(state.records[start:])


def whole_session(state: SessionState, task: str = "") -> Stretch:
    """With a `task`, what it and those under it did."""
    checkpoints = _stretch(state.records).checkpoints
    if not task:
        return Stretch(checkpoints)
    tasks = {each.id for each in state.walk(task)}
    return Stretch([c for c in checkpoints if isinstance(c, FilesChanged) and c.task in tasks])


def plan_rewind(stretch: Stretch, root: Path, blobs: Blobs) -> RewindPlan:
    """Blocks."""
    changes, merged, left, size = [], [], {}, 0
    for path, chain in stretch.chains().items():
        try:
            if size > MAX_PLAN_BYTES:
                raise UserError("too much for one rewind; rewind the files again for the rest")
            present, undone = _undone(root, chain, blobs)
            if undone.conflict:
                raise UserError(_conflict(chain, present))
        except UserError as error:
            left[path] = str(error)
            continue
        if undone.content != present:
            changes.append(change := change_between(path, present, undone.content))
            size += len(change.before or b"") + len(change.after or b"")
            merged += [path] * undone.merged
    ours = {(each.path, each.after) for each in stretch.transitions(["edit", "restore"])}
    planned = {change.path for change in changes}
    for each in stretch.transitions(["job"]):
        if (each.path, each.after) not in ours and each.path not in planned:
            left.setdefault(each.path, "changed while a background job ran, by it or by you")
    return RewindPlan(
        tuple(changes),
        tuple(merged),
        tuple(sorted(planned & {each.path for each in stretch.transitions(["command"])})),
        tuple(LeftAlone(*item) for item in sorted(left.items())),
        _gaps(stretch),
    )


def changes_made(stretch: Stretch, root: Path, blobs: Blobs) -> tuple[FileChange, ...]:
    """Each file without the stretch's changes, against the disk. Blocks."""
    changes, size = [], 0
    for path, chain in stretch.chains().items():
        if all(each.ignored for each in chain):
            continue
        try:
            present, undone = _undone(root, chain, blobs)
        except UserError:
            continue  # there is no diff to show; a rewind's preview names these files
        if undone.content != present:
            changes.append(change := change_between(path, undone.content, present))
            size += len(change.before or b"") + len(change.after or b"")
            if size > MAX_PLAN_BYTES:
                raise UserError(
                    f"The changes are over {MAX_PLAN_BYTES // MEGABYTE} MB, too large to show."
                )
    return tuple(changes)


def _stretch(records: Sequence[Stored]) -> Stretch:
    """A command's checkpoint may be written late, so it counts from when the call started."""
    started = {event.call for event in records if isinstance(event, ToolStarted)}
    checkpoints = [
        event
        for event in records
        if isinstance(event, Restored)
        or (isinstance(event, FilesChanged) and (event.by != "command" or event.call in started))
    ]
    commands = {
        call.id
        for event in records
        if isinstance(event, ModelReplied)
        for call in event.calls
        if call.name == "execute_command"
    }
    recorded = {each.call for each in checkpoints if isinstance(each, FilesChanged)}
    return Stretch(checkpoints, len(commands & started - recorded))


def _undone(root: Path, chain: list[Transition], blobs: Blobs) -> tuple[Content | None, Undone]:
    name = chain[0].path
    path = root / name
    if "\ufffd" in well_formed(name):
        raise UserError("its name is not UTF-8")
    if name.endswith("/"):
        raise UserError("it is a folder that checkpoints do not cover")
    # A folder or a link may stand where a file or its folder was. If the session put it there,
    # the same rewind removes it; if not, writing refuses.
    displaced = path.parent.resolve() != path.parent or (path.is_dir() and not path.is_symlink())
    first = chain[0].before or chain[-1].after
    if first and first.unkept:
        raise UserError(f"no copy was kept: {first.unkept}")
    present = None if displaced else read_content(path, name)
    return present, undo(chain, present, blobs)


def _conflict(chain: list[Transition], present: Content | None) -> str:
    if present is None:
        return "conflict: it has been deleted since"
    if chain[0].before is None:
        return "conflict: the agent made it, but it has been changed since"
    return "conflict: the same lines have been changed since"


def _gaps(stretch: Stretch) -> tuple[str, ...]:
    commands = [c for c in stretch.checkpoints if isinstance(c, FilesChanged) and c.by != "edit"]
    causes = dict.fromkeys(each.gap for each in commands if each.gap)
    gaps = [f"What commands changed may be missing: {cause}." for cause in causes]
    if stretch.unrecorded:
        gaps.append(f"{counted(stretch.unrecorded, 'command')} ended without a checkpoint.")
    if commands:
        gaps.append("What commands did to git, to ignored folders or elsewhere is not taken back.")
    return tuple(gaps)
