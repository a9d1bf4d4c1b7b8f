"""A table of actions, which feeds bindings, the footer, help and the manual."""

from dataclasses import dataclass

from textual.binding import Binding, BindingType


@dataclass(frozen=True)
class Action:
    """Runs `action_<name>`. `keys` are Textual's names, with commas; `hint` is for the footer."""

    name: str
    keys: str
    help: str
    hint: str = ""
    priority: bool = False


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
                priority=action.priority,
                tooltip=action.help,
                id=f"{self.scope}.{action.name}",
            )
            for action in self.actions
        ]
