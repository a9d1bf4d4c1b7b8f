"""YAML and Markdown front matter, with the line of everything that is read."""

import re
from collections.abc import Callable
from typing import Any

import yaml
from yaml._yaml import CParser

from bob_tui.customize.fields import EntryError, Items, Table

MAX_NESTING = 64
CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: .*)?$", re.MULTILINE)
_FRONT_MATTER = re.compile(
    r"\s*^-{3,}[ \t]*\n(.*?)^(?:-{3,}|\.{3})[ \t]*$\n?", re.DOTALL | re.MULTILINE
)
_OPENING = re.compile(r"\s*^-{3,}[ \t]*\n(?=\s*[\w-]+:)", re.MULTILINE)
_KEY = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)
_LAYOUT = re.compile(r"^[- \xa0]*(?:[\w-]+:[ \xa0]*)?", re.MULTILINE)
_NULLS = ("", "~", "null", "Null", "NULL")
_PROSE_KEYS = ("description", "argument-hint")


class _Builder:
    """Makes values from libyaml's events. Scalars stay text, so a name such as `no` is kept."""

    def __init__(self, text: str, first_line: int) -> None:
        self._next: Callable[[], Any] = CParser(text).get_event
        self._first_line = first_line
        self._anchors: dict[str, object] = {}

    def document(self) -> Any:
        found = None
        while event := self._next():
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                if found is not None:
                    raise EntryError("a `---` line starts a second document", self._line(event))
                found = value
        return found

    def _value(self, event: Any, depth: int) -> object:
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise EntryError(
                    f"not valid YAML: *{event.anchor} is not defined", self._line(event)
                )
            return self._anchors[event.anchor]
        elif depth == MAX_NESTING:
            raise EntryError(f"nested more than {MAX_NESTING} deep", self._line(event))
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._table(depth + 1)
        else:
            value = self._items(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _items(self, depth: int) -> Items:
        items = Items()
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.lines.append(self._line(event))
            items.append(self._value(event, depth))
        return items

    def _table(self, depth: int) -> Table:
        table = Table()
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            line, key = self._line(event), self._value(event, depth) or ""
            if not isinstance(key, str):
                raise EntryError("a key must be text; put a value with `{` in quotes", line)
            if key in table:
                raise EntryError(f"the key `{key}` is given twice", line)
            table.lines[key], table[key] = line, self._value(self._next(), depth)
        merged = table.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if isinstance(other, Table):
                table.lines = other.lines | table.lines
                table.update(other | table)
        return table

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + self._first_line


def parse_yaml(text: str, first_line: int = 1) -> Any:
    """`first_line` is where `text` starts in its file."""
    if "\xa0" in text:  # Text that is copied from a web page has no-break spaces in its layout.
        text = _LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), text)
    try:
        return _Builder(text, first_line).document()
    except yaml.MarkedYAMLError as error:
        if marker := CONFLICT_MARKER.search(text):
            line = _line_at(text, first_line, marker.start())
            raise EntryError("a merge conflict is unresolved", line) from error
        line = error.problem_mark.line if error.problem_mark else 0
        row, problem = "".join(text.split("\n")[line : line + 1]), error.problem
        if re.match(r" *\t", row):
            problem = "a tab is used to indent; use spaces"
        elif row.startswith("```"):
            problem = "remove the ``` lines around it"
        raise EntryError(f"not valid YAML: {problem}", line + first_line) from error
    except yaml.YAMLError as error:
        raise EntryError(f"not valid YAML: {str(error).splitlines()[0]}", first_line) from error


def split_front_matter(text: str) -> tuple[Table, str]:
    """The front matter, empty if there is none, and the body."""
    found = _FRONT_MATTER.match(text)
    if not found and (opening := _OPENING.match(text)):
        line = _line_at(text, 0, opening.end())
        raise EntryError("the front matter is never closed by a `---` line", line)
    if not found or (found[1].strip() and not re.search(r"^\s*#|:", found[1], re.MULTILINE)):
        return Table(), text.strip()
    first_line = _line_at(text, 1, found.start(1))
    if marker := CONFLICT_MARKER.search(found[1]):
        line = _line_at(found[1], first_line, marker.start())
        raise EntryError("a merge conflict is unresolved", line)
    return _front_matter(found[1], first_line), text[found.end() :].strip()


def first_words(body: str) -> str:
    """The first line, to stand in for a description. A title such as `# /name` says nothing."""
    if re.match(r"#+ /\S+\n", body) and (prose := re.search(r"^[^#\s].*", body, re.MULTILINE)):
        return prose[0].strip()
    return body.partition("\n")[0].lstrip("# ").strip()


def _front_matter(text: str, first_line: int) -> Table:
    try:
        table = parse_yaml(text, first_line)
    except EntryError:
        if not _KEY.search(text):
            raise
        table = _key_by_key(text, first_line)
    if table is None:
        return Table()
    if not isinstance(table, Table):
        table = _key_by_key(text, first_line)
    rows = text.split("\n")
    for key in table.keys() & _PROSE_KEYS:
        # To YAML `[file]` is a list and `#12` a comment; to their author they are words.
        row = "".join(rows[table.lines[key] - first_line :][:1])
        written = row.partition(":")[2].strip()
        if written and (
            isinstance(table[key], list | dict) or written.startswith(f"{table[key]} #")
        ):
            table[key] = re.sub(r"\s+# .*", "", written)
    return table


def _key_by_key(text: str, first_line: int) -> Table:
    """Takes a value that is not YAML, such as `Deploy: staging only`, as it is written."""
    table = Table()
    keys = list(_KEY.finditer(text))
    for key, end in zip(keys, [*(each.start() for each in keys[1:]), len(text)], strict=False):
        line, written = _line_at(text, first_line, key.start()), text[key.end() : end]
        try:
            table[key[1]] = parse_yaml(f"key: {written}".expandtabs(2), line)["key"]
        except EntryError:
            if not written.partition("\n")[0].strip() and key[1] not in _PROSE_KEYS:
                raise
            table[key[1]] = " ".join(written.split())
        table.lines[key[1]] = line
    return table


def _line_at(text: str, first_line: int, offset: int) -> int:
    return first_line + text.count("\n", 0, offset)
