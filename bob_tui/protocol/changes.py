"""Changes to files, and what a reviewer says of them."""

from typing import Literal

from bob_tui.protocol.base import Frozen


class FileChange(Frozen, frozen=True):
    """One file, whole, before and after. None means that it does not exist.

    `path` has its links resolved. It is relative to the workspace, or absolute outside it.
    A mode is git's (0o100644, 0o100755, 0o120000); None leaves it as it is.
    """

    path: str
    before: bytes | None
    after: bytes | None
    old_path: str | None = None
    old_mode: int | None = None
    new_mode: int | None = None


class Comment(Frozen, frozen=True):
    """A reviewer's words on lines `first` to `last` of one side, which `quote` repeats."""

    path: str
    first: int
    last: int
    text: str
    quote: str = ""
    side: Literal["old", "new"] = "new"


class Finding(Frozen, frozen=True):
    """A problem that the review workflow pins to a line of the new file."""

    path: str
    line: int
    severity: Literal["high", "medium", "low"]
    text: str


class FileSeen(Frozen, frozen=True):
    """The model was shown lines `first` to `last`, of `total`, of the content with this SHA-256."""

    path: str
    digest: str
    first: int
    last: int
    total: int
