"""What a project's files may do only once the user has seen them."""

from bob_tui.protocol.base import Frozen, Request


class TrustItem(Frozen, frozen=True):
    """One entry of the file at `path`. `digest` covers it and the `scripts` that it names."""

    path: str
    title: str
    detail: str
    digest: str
    scripts: tuple[str, ...] = ()


class ReviewTrust(Request[str], frozen=True):
    """Asks the user to trust the workspace, or to take trust back. Answers with the outcome."""


class ReloadLibrary(Request[None], frozen=True):
    """Reads the user's and the project's files again."""
