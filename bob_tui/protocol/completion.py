"""Completion of `@` mentions."""

from bob_tui.protocol.base import Request
from bob_tui.protocol.session import Entry


class CompleteMention(Request[tuple[Entry, ...]], frozen=True):
    """The best matches for what follows the `@`. Each name is ready to insert after it."""

    query: str
