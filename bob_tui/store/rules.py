"""The approval rules that are remembered for a project. They are kept outside it."""

from pathlib import Path

import msgspec

from bob_tui.protocol.base import UserError
from bob_tui.protocol.codec import encode
from bob_tui.protocol.proposals import Rule
from bob_tui.store.folders import project_folder, write_private

_VERSION = 1


class _RulesFile(msgspec.Struct, frozen=True):
    version: int
    workspace: str
    rules: tuple[Rule, ...]


def read_project_rules(workspace: Path) -> tuple[Rule, ...]:
    path = _path(workspace)
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_RulesFile)
    except FileNotFoundError:
        return ()
    except (OSError, msgspec.DecodeError) as error:
        raise UserError(f"The rules in {path} cannot be read: {error}") from error
    if stored.version > _VERSION:
        raise UserError(f"{path} was written by a newer bob-tui. Upgrade to use it.")
    return stored.rules


def write_project_rules(workspace: Path, rules: tuple[Rule, ...]) -> None:
    content = msgspec.json.format(encode(_RulesFile(_VERSION, str(workspace), rules)))
    try:
        write_private(_path(workspace), content)
    except OSError as error:
        raise UserError(f"The rule could not be saved: {error.strerror}.") from error


def _path(workspace: Path) -> Path:
    return project_folder(workspace) / "rules.json"
