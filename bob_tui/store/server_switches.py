"""The MCP servers that the user has switched on or off in a workspace, against their files."""

from pathlib import Path
from typing import Literal

import msgspec

from bob_tui.store.folders import project_folder, write_private


class _Switches(msgspec.Struct):
    version: Literal[1]
    enabled: dict[str, bool]


def read_switches(workspace: Path) -> dict[str, bool]:
    try:
        return msgspec.json.decode(_path(workspace).read_bytes(), type=_Switches).enabled
    except (OSError, msgspec.DecodeError):
        return {}


def save_switch(workspace: Path, server: str, enabled: bool | None) -> None:
    """None leaves it to the server's file again."""
    switches = {name: on for name, on in read_switches(workspace).items() if name != server}
    if enabled is not None:
        switches[server] = enabled
    write_private(_path(workspace), msgspec.json.encode(_Switches(1, switches)))


def _path(workspace: Path) -> Path:
    return project_folder(workspace) / "mcp-switches.json"
