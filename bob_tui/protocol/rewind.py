"""Checkpoints: what the session did to files, and going back."""

from typing import Literal

from bob_tui.protocol.base import ROOT_TASK, Frozen, Request, Stored
from bob_tui.protocol.changes import FileChange


class Version(Frozen, frozen=True):
    """A content in the checkpoint store, by SHA-256. With no digest, `unkept` says why."""

    digest: str = ""
    mode: int = 0o100644
    unkept: str = ""


class Transition(Frozen, frozen=True):
    """None means that the file did not exist. `ignored`: named by `.gitignore`.

    `private`: it was for its owner alone, which git's modes cannot say.
    """

    path: str
    before: Version | None
    after: Version | None
    ignored: bool = False
    private: bool = False


class FilesChanged(Stored, frozen=True):
    """A checkpoint. `gap` says what may have changed unrecorded.

    "job" is a change made between commands while a background job ran, perhaps by the user.
    """

    by: Literal["edit", "command", "job"]
    task: str
    call: str
    files: tuple[Transition, ...] = ()
    gap: str = ""


class Restored(Stored, frozen=True):
    """The user went back. `title` offers to undo that.

    With `conversation`, an event with the same id cuts the conversations or brings them back.
    """

    id: str
    title: str
    at: float
    files: tuple[Transition, ...] = ()
    conversation: bool = False


class RewindPoint(Frozen, frozen=True):
    """The moment before a message of the user's, or before a restore that can be undone."""

    id: str
    kind: Literal["message", "restore"]
    text: str
    at: float = 0.0
    files: int = 0
    conversation: bool = True
    task: str = ROOT_TASK


class LeftAlone(Frozen, frozen=True):
    path: str
    reason: str


class RewindPlan(Frozen, frozen=True):
    """`changes` run from the disk to the earlier state.

    `merged` files keep what the user changed meanwhile. `by_commands` changed while a command
    ran, so their author is not certain. `gaps` say what no checkpoint covers.
    """

    changes: tuple[FileChange, ...] = ()
    merged: tuple[str, ...] = ()
    by_commands: tuple[str, ...] = ()
    left: tuple[LeftAlone, ...] = ()
    gaps: tuple[str, ...] = ()


class ListRewindPoints(Request[tuple[RewindPoint, ...]], frozen=True):
    """Newest first."""


class PreviewRewind(Request[RewindPlan], frozen=True):
    point: str


class Rewind(Request[str], frozen=True):
    """Writes `changes`, taken from the preview, and answers with what was done."""

    point: str
    changes: tuple[FileChange, ...] = ()
    conversation: bool = False


class SessionChanges(Request[tuple[FileChange, ...]], frozen=True):
    """From each file without the changes of `task` ("" is the whole session) to the disk now."""

    task: str = ""


class RevertChanges(Request[str], frozen=True):
    """`changes` run from the disk to what is wanted. The model is told, and it can be undone."""

    changes: tuple[FileChange, ...]
