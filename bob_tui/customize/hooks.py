"""Hooks, from `hooks` in Bob's `settings.json`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bob_tui.customize.entries import Hook
from bob_tui.customize.fields import EntryError, Fields
from bob_tui.customize.groups import from_javascript
from bob_tui.customize.json_text import JsonText
from bob_tui.customize.scope import Scope, read_text
from bob_tui.customize.trust import Vetting

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
DEFAULT_SECONDS = 10
_FILES = {
    "builtin": (),
    "user": (".bob/settings/settings.json",),
    "project": (".bob/settings.json",),
}


def load_hooks(scopes: Sequence[Scope], vetting: Vetting) -> tuple[Hook, ...]:
    """The user's and the project's hooks both run."""
    hooks = []
    for scope in scopes:
        for path in scope.existing(*_FILES[scope.kind]):
            with scope.entry(path):
                for hook in _hooks_in(scope, path):
                    seal = vetting.seal([hook.command]) if scope.is_project else None
                    title = f"{hook.event} hook" + (f" on {hook.matcher}" if hook.matcher else "")
                    if not scope.is_project or vetting.admits(
                        hook.source, title, hook.command, seal=seal
                    ):
                        hooks.append(replace(hook, seal=seal))
    return tuple(hooks)


def _hooks_in(scope: Scope, path: Path) -> Iterator[Hook]:
    document = JsonText(read_text(path))
    events = Fields(document.value, "the file").get("hooks") or {}
    if not isinstance(events, dict):
        raise EntryError("`hooks` must be a mapping of events to lists", document.line("hooks"))
    for event, groups in events.items():
        if event not in EVENTS:
            reason = f"there is no hook event `{event}`; the events are {', '.join(EVENTS)}"
            scope.skip(path, document.line("hooks", event), reason)
            continue
        for index, group in enumerate(_listed(groups)):
            place = ("hooks", event, index)
            with scope.entry(path, document.line(*place), f"{event} hook"):
                fields = Fields(group, "it")
                matcher = fields.text("matcher")
                matcher = "" if matcher == "*" else from_javascript(matcher)
                for inner, item in enumerate(_listed(fields.get("hooks") or group)):
                    with scope.entry(path, document.line(*place, "hooks", inner), f"{event} hook"):
                        yield _hook(event, matcher, Fields(item, "it"), scope.source(path))


def _hook(event: str, matcher: str, fields: Fields, source: str) -> Hook:
    if (kind := fields.text("type")).lower() not in ("", "command"):
        raise EntryError(f"only the type `command` is run, not `{kind}`")
    if not (command := fields.text("command")):
        raise EntryError("it needs a `command`")
    return Hook(event, command, matcher, fields.number("timeout") or DEFAULT_SECONDS, source)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]
