"""Builds each task's prompt. It holds no clock, so that each request extends the one before."""

from __future__ import annotations

import datetime
import functools
import os
import platform
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bob_tui.agent.access import Access, access_of, persona_of, subagents_for
from bob_tui.agent.texts import text_of
from bob_tui.llm.model import Prompt
from bob_tui.tools.mcp import mcp_tools
from bob_tui.tools.registry import BUILT_IN
from bob_tui.tools.schemas import spec_of
from bob_tui.workspace.git import GitError, git_text

if TYPE_CHECKING:
    from bob_tui.agent.session import Session
    from bob_tui.store.state import TaskState
    from bob_tui.tools.base import Tool

_TOP_LEVEL_NAMES = 30


class Prompts:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._systems: dict[str, tuple[object, dict[str, str]]] = {}
        self.window = 128_000

    def for_task(self, task: TaskState) -> Prompt:
        access = access_of(self._session, task)
        sources = (self._session.library, access, self._session.mcp.instructions)
        known = self._systems.get(task.id)
        if known is None or known[0] != sources:
            known = self._systems[task.id] = (sources, self._system(task, access))
        offered = (tool for tool in self.tools(task).values() if not access.refusal_of(tool))
        return Prompt(known[1], task.history, [spec_of(tool) for tool in offered])

    def tools(self, task: TaskState) -> dict[str, Tool[Any]]:
        """Every tool that exists for the task, whether or not its mode grants it."""
        external = mcp_tools(self._session.mcp, task, self.window)
        return BUILT_IN | {tool.name: tool for tool in external}

    def _system(self, task: TaskState, access: Access) -> dict[str, str]:
        library, mode = self._session.library, access.mode
        persona = persona_of(library, task)
        role = [text_of(task.kind)] if task.kind != "root" else []
        role += [text_of("headless")] if self._session.launch.headless else []
        role += [persona.prompt] if persona else []
        limits = [
            f"You may {group} only paths that match {pattern}"
            for group, pattern in mode.groups.items()
            if pattern
        ]
        rules = (f"## {rule.source}\n{rule.text.strip()}" for rule in library.rules(mode.slug))
        servers = self._session.mcp.instructions if access.has("mcp") else {}
        notes = (f"## {name}\n{text}" for name, text in servers.items())
        sections = {
            "instructions": "\n\n".join(filter(None, [text_of("system"), *role])),
            "mode": _section(f"Mode: {mode.slug}", [mode.role, mode.instructions, *limits]),
            **self._choices(access),
            "rules": _section("Rules from the user and the project", rules),
            "workspace": self._facts,
            "mcp": _section("What MCP servers say of their own tools", notes),
        }
        return {source: text for source, text in sections.items() if text}

    def _choices(self, access: Access) -> dict[str, str]:
        library = self._session.library
        modes = [mode for mode in library.modes.values() if mode.slug != access.mode.slug]
        lists = {
            "mode": ("Other modes", [(m.slug, m.when_to_use or m.description) for m in modes]),
            "subagent": (
                "Subagents",
                [(p.name, p.description) for p in subagents_for(library, access.mode)],
            ),
            "workflow": (
                "Workflows",
                [(w.name, w.description) for w in library.workflows.values()],
            ),
            "skill": (
                "Skills",
                [(s.name, s.description) for s in library.skills.values() if s.for_model],
            ),
        }
        return {
            title.lower(): _section(title, (f"- {name}: {about}" for name, about in entries))
            for group, (title, entries) in lists.items()
            if access.has(group)
        }

    @functools.cached_property
    def _facts(self) -> str:
        workspace = self._session.workspace
        try:
            branch = git_text(workspace.root, "branch", "--show-current")
            repository = f"git, on {branch or 'a detached HEAD'}"
        except GitError as error:
            outside = "not a git repository" in str(error)
            repository = "not in git" if outside else "git does not work here"
        with os.scandir(workspace.root) as entries:
            # `exists` is false for a link that dangles or loops.
            real = [entry for entry in entries if entry.name[0] != "." and os.path.exists(entry)]
        names = sorted((not entry.is_dir(), entry.name) for entry in real)
        shown = [
            name if is_file else f"{name}/"
            for is_file, name in names[:_TOP_LEVEL_NAMES]
            if workspace.locate(f"./{name}").open_to_model
        ]
        more = " …" if len(names) > _TOP_LEVEL_NAMES else ""
        return _section(
            "Workspace",
            [
                f"{workspace.root} ({repository}), {platform.system()}, {datetime.date.today()}.",
                f"Paths are relative to it. It holds: {' '.join(shown) or 'nothing yet'}{more}",
            ],
        )


def _section(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(filter(None, lines))
    return f"# {title}\n{body}" if body else ""
