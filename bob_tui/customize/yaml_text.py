"""YAML and Markdown front matter, with the line of everything that is read."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import yaml

from bob_tui.customize.fields import EntryError, Items, Table

MAX_NESTING = 64
CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: .*)?$", re.MULTILINE)
_FRONT_MATTER = re.compile(
    r"\s*^-{3,}[ \t]*\n(.*?)^(?:-{3,}|\.{3})[ \t]*$\n?", re.DOTALL | re.MULTILINE
)
_OPENING = re.compile(r"\s*^-{3,}[ \t]*\n(?=\s*[\w-]+:)", re.MULTILINE)
_KEY = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)
_LAYOUT = re.compile(r"^[- \xa0]*(?:[\w-]+:[ \xa0]*)?", re.MULTILINE)
_PROSE_KEYS = ("description", "argument-hint")


class _TextLoader(yaml.CSafeLoader):
    """Leaves scalars as text, so that a name such as `no` or `1.10` stays as written."""

    yaml_implicit_resolvers = {
        start: [each for each in resolvers if each[0].endswith((":null", ":merge"))]
        for start, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }
    first_line = 1

    def table(self, node: yaml.MappingNode) -> Iterator[Table]:
        table = Table()
        yield table
        table.update(self.construct_mapping(node))
        table.lines = {key.value: key.start_mark.line + self.first_line for key, _ in node.value}

    def items(self, node: yaml.SequenceNode) -> Iterator[Items]:
        items = Items()
        yield items
        items.extend(self.construct_sequence(node))
        items.lines = [item.start_mark.line + self.first_line for item in node.value]


_TextLoader.add_constructor("tag:yaml.org,2002:map", _TextLoader.table)
_TextLoader.add_constructor("tag:yaml.org,2002:seq", _TextLoader.items)


def parse_yaml(text: str, first_line: int = 1, *, typed: bool = False) -> Any:
    """Scalars are text unless `typed`. `first_line` is where `text` starts in its file."""
    if "\xa0" in text:  # Text that is copied from a web page has no-break spaces in its layout.
        text = _LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), text)
    line_at = functools.partial(_line_at, text, first_line)
    try:
        _check_nesting(text, first_line)
        if typed:
            return yaml.load(text, yaml.CSafeLoader)
        loader = _TextLoader(text)
        loader.first_line = first_line
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        if marker := CONFLICT_MARKER.search(text):
            raise EntryError("a merge conflict is unresolved", line_at(marker.start())) from error
        line = error.problem_mark.line if error.problem_mark else 0
        row, problem = "".join(text.split("\n")[line : line + 1]), error.problem
        if re.match(r" *\t", row):
            problem = "a tab is used to indent; use spaces"
        elif row.startswith("```"):
            problem = "remove the ``` lines around it"
        raise EntryError(f"not valid YAML: {problem}", line + first_line) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise EntryError(f"not valid YAML: {str(error).splitlines()[0]}", first_line) from error


def split_front_matter(text: str) -> tuple[Table, str]:
    """The front matter, empty if there is none, and the body."""
    found = _FRONT_MATTER.match(text)
    if not found and (opening := _OPENING.match(text)):
        line = _line_at(text, 0, opening.end())
        raise EntryError("the front matter is never closed by a `---` line", line)
    if not found or (found[1].strip() and not re.search(r"^\s*#|:", found[1], re.MULTILINE)):
        return _no_keys(), text.strip()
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
        return _no_keys()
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
    table = _no_keys()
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


def _check_nesting(text: str, first_line: int) -> None:
    """libyaml's composer recurses in C, where running out of stack ends the process."""
    if sum(map(text.count, "[{-:?")) <= MAX_NESTING:  # Each level takes one of these.
        return
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            line = event.start_mark.line if event.start_mark else 0
            raise EntryError(f"nested more than {MAX_NESTING} deep", line + first_line)


def _no_keys() -> Table:
    table = Table()
    table.lines = {}
    return table


def _line_at(text: str, first_line: int, offset: int) -> int:
    return first_line + text.count("\n", 0, offset)
