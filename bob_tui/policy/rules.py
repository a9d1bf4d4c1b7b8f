"""What a remembered rule's pattern means."""

import fnmatch
import shlex
from collections.abc import Iterable

from bob_tui.protocol.base import UserError
from bob_tui.protocol.proposals import Rule


def check_rule(rule: Rule) -> None:
    if not rule.pattern.strip():
        raise UserError("A rule needs a pattern.")
    if rule.group == "execute":
        prefix_of(rule)


def prefix_of(rule: Rule) -> list[str]:
    """The words that a command must start with. A closing `*` adds nothing."""
    try:
        words = shlex.split(rule.pattern)
    except ValueError as error:
        raise UserError(f"{rule.pattern!r} is not a command prefix: {error}.") from error
    if words[-1:] == ["*"]:
        words.pop()
    if not words:
        raise UserError(f"{rule.pattern!r} names no command. Allow the execute group instead.")
    return words


def matching(rules: Iterable[Rule], group: str, name: str) -> list[Rule]:
    """The rules for a path or for `server/tool`. A `*` crosses folders."""
    return [r for r in rules if r.group == group and fnmatch.fnmatchcase(name, r.pattern)]
