"""The built-in tools. To add a family, write its module and name it here."""

from collections.abc import Mapping, Sequence
from typing import Any

from bob_tui.protocol.base import UserError
from bob_tui.settings.loading import nearest
from bob_tui.tools import delegation, edit, execute, question, read, search, skill, symbols, todo
from bob_tui.tools.base import Tool

_FAMILIES = (read, search, symbols, edit, execute, todo, question, skill, delegation)

BUILT_IN: dict[str, Tool[Any]] = {tool.name: tool for family in _FAMILIES for tool in family.TOOLS}


def find_tool(name: str, tools: Mapping[str, Tool[Any]], offered: Sequence[str]) -> Tool[Any]:
    if name not in tools:
        known = ", ".join(offered[:60])
        raise UserError(f"There is no tool {name!r}.{nearest(name, offered)} You have: {known}.")
    return tools[name]
