"""A table of actions, which feeds bindings, the footer, help and the manual."""

import importlib
from dataclasses import dataclass
from pathlib import Path

from textual.binding import Binding, BindingType
from textual.keys import format_key


@dataclass(frozen=True)
class Action:
    """Runs `action_<name>`. `keys` are Textual's names, with commas; `hint` is for the footer."""

    name: str
    keys: str
    help: str
    hint: str = ""


@dataclass(frozen=True)
class Keymap:
    """The keys of one pane or screen. The user rebinds an action as `<scope>.<name>`."""

    scope: str
    title: str
    actions: tuple[Action, ...]

    def bindings(self) -> list[BindingType]:
        return [
            Binding(
                action.keys,
                action.name,
                action.hint,
                show=bool(action.hint),
                id=f"{self.scope}.{action.name}",
            )
            for action in self.actions
        ]


_LABELS = {
    "escape": "esc",
    "tab": "tab",
    "enter": "enter",
    "shift+tab": "⇧tab",
    "shift+enter": "⇧enter",
    "shift+\r": "⇧enter",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "space": "space",
    "backspace": "bksp",
    "delete": "del",
}


def key_label(key: str) -> str:
    """A key as the footer shows it: `^r`, `⇧tab`, `?`."""
    if key in _LABELS:
        return _LABELS[key]
    if key.startswith("ctrl+"):
        rest = key_label(key.removeprefix("ctrl+"))
        return f"^{rest}" if len(rest) == 1 else f"ctrl+{rest}"
    modifier, plus, rest = key.partition("+")
    if plus and rest:
        return f"{modifier}+{key_label(rest)}"
    return format_key(key)


def all_keymaps() -> list[Keymap]:
    """Those of every module named `keys` in this package, the workbench's first."""
    package = Path(__file__).parent
    found: list[Keymap] = []
    for path in [package / "keys.py", *sorted(package.glob("*/keys.py"))]:
        parts = path.relative_to(package).with_suffix("").parts
        names = vars(importlib.import_module(".".join((__package__, *parts))))
        found += names.get("KEYMAPS") or [names["KEYMAP"]]
    return found
