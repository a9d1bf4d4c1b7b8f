"""A folder of Markdown files, each of which is one named entry."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bob_tui.customize.entries import Persona, SlashCommand
from bob_tui.customize.fields import EntryError, Fields
from bob_tui.customize.scope import Scope
from bob_tui.customize.yaml_text import split_front_matter

_Entry = TypeVar("_Entry", Persona, SlashCommand)


def markdown_entries(
    scope: Scope, folder: str, make: Callable[[Scope, Path, Fields, str], _Entry]
) -> list[_Entry]:
    """`make` gets each file's front matter and body."""
    entries: dict[str, _Entry] = {}
    for found in scope.existing(folder if scope.kind == "builtin" else f".bob/{folder}"):
        for path in scope.walk(found):
            with scope.entry(path):
                if path.suffix.lower() != ".md":
                    raise EntryError("only `.md` files are read here")
                front, body = split_front_matter(scope.read(path))
                if not body:
                    raise EntryError("it has no text")
                entry = make(scope, path, Fields(front, "the front matter"), body)
                if entry.name in entries:
                    raise EntryError(f"{entries[entry.name].source} has the same name")
                entries[entry.name] = entry
    return list(entries.values())
