"""References to a symbol: the uses of its name that may mean it, or what a server found."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bob_tui.symbols.finding import Reading
from bob_tui.symbols.outline import CALLABLES, CLASSES, Outline, Symbol
from bob_tui.symbols.parsing import is_prose

ENOUGH = 600
_NAME_NODES = re.compile(
    r"identifier|^(?:name|constant|word|variable_name|simple_symbol)$|^shorthand_property"
)
_QUALIFIER = re.compile(rb"(?:(\w*)\s*(?<!\.\.)(?:\.|->|::))\s*\Z")
_NOT_CODE = re.compile(rb""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*""")
_PACKAGE_FILES = ("__init__", "index", "mod", "lib")


@dataclass(frozen=True)
class Reference:
    """`column` counts bytes from 0. `within` is the enclosing symbol's name path."""

    line: int
    column: int
    text: bytes
    within: str

    @classmethod
    def at(cls, outline: Outline, row: int, column: int) -> "Reference":
        around = outline.enclosing(outline.source.line_starts[row] + column)
        return cls(row + 1, column, outline.source.lines[row], around.path if around else "")


def nearest_first(files: Iterable[str], home: str) -> list[str]:
    def distance(name: str) -> tuple[int, str]:
        return -len(os.path.commonpath(["/" + name, "/" + home]).rstrip("/").split("/")), name

    return sorted(files, key=distance)


def references_by_name(
    home: Outline, target: Symbol, files: list[str], reading: Reading
) -> tuple[dict[str, list[Reference]], set[str]]:
    """Gives the references, likeliest file first, and the files that import the definition."""
    stem = os.path.splitext(os.path.basename(home.source.name))[0]
    folder = os.path.dirname(home.source.name)
    by_folder = stem in _PACKAGE_FILES or home.source.language.key == "go"
    words = {os.path.basename(folder) if by_folder else stem, target.chain[target.namespaces]}
    if target.namespaces:
        words.add(target.chain[target.namespaces - 1])
    hint = re.compile("|".join(rf"\b{re.escape(word)}\b" for word in words if word).encode())

    others = [name for name in files if name != home.source.name]
    # With a common name there is no time to parse all, so the files that may import it go first.
    hinted = {each.name for each in reading.sources(others) if hint.search(each.text)}
    passed = {*reading.unread, *reading.skipped}
    others = sorted((name for name in others if name not in passed), key=lambda n: n not in hinted)
    found = {home.source.name: list(_uses(home, home, target))}
    importers, total = {home.source.name}, 0
    for each in reading.outlines(reading.sources(others)):
        name = each.source.name
        found[name] = list(_uses(each, home, target))
        if any(hint.search(each.source.text, start, end) for start, end in each.imports):
            importers.add(name)
        total += len(found[name])
        if total >= ENOUGH:
            reading.stop()
    ranked = sorted(found, key=lambda name: name not in importers)
    return {name: found[name] for name in ranked if found[name]}, importers


def _uses(outline: Outline, home: Outline, target: Symbol) -> Iterator[Reference]:
    text, name, language = outline.source.text, target.name, outline.source.language
    namesakes = [each for each in outline.symbols if each.name == name and each.kind != "impl"]
    shadows = outline.locals.get(name, {})
    declared = {each.name_at for each in namesakes} | shadows.keys()
    # A local name that the definition itself stands for does not hide it.
    hidden = [
        (first, last)
        for first, last in shadows.values()
        if not (outline is home and first < target.start < last)
    ]
    parent = target.parent
    is_member = target.kind in ("method", "field", "property")
    if parent and parent.kind in CALLABLES and not is_member:  # nothing outside can name it
        if outline is not home:
            return
        start, end = parent.start, parent.end
    else:
        start, end = 0, len(text)
    is_free = not is_member and not (parent and parent.kind in CLASSES)
    has_own = (
        outline is not home
        and language.file_scoped
        and any(each.parent is None for each in namesakes)
    )
    pattern = re.compile(rb"(?<![\w\x80-\xff])%s(?![\w\x80-\xff])" % re.escape(name.encode()))
    rows: set[int] = set()
    for match in pattern.finditer(text, start, end):
        at = match.start()
        if at in declared or not _is_code(outline, at, match.end()):
            continue
        if at in outline.labels and target.kind != "field":
            continue
        qualifier = _QUALIFIER.search(text[max(0, at - 80) : at].rpartition(b"\n")[2])
        if qualifier:
            if is_free and language.file_scoped and qualifier[1] in (b"self", b"this", b"cls"):
                continue
        elif not outline.is_imported(at) and at not in outline.labels:
            in_class = outline is home and parent is not None and parent.start <= at < parent.end
            needs_qualifier = target.kind == "method" and not language.bare_members
            shadowed = any(first <= at < last for first, last in hidden)
            if language.key == "php":  # where `$pay` has nothing to do with `pay`
                is_variable = home.source.text[target.name_at - 1] == ord("$") and not is_member
                shadowed = (text[at - 1] == ord("$")) != is_variable
            if shadowed or has_own or (needs_qualifier and not in_class):
                continue
        row, column = outline.source.position(at)
        if row not in rows:
            rows.add(row)
            yield Reference.at(outline, row, column)


def _is_code(outline: Outline, start: int, end: int) -> bool:
    node = outline.tree.root_node.descendant_for_byte_range(start, end)
    if node is None:
        return False
    if node.type == "preproc_arg":  # the grammar leaves a macro's body as text
        quoted = _NOT_CODE.finditer(outline.source.text, node.start_byte, node.end_byte)
        return not any(each.start() <= start < each.end() for each in quoted)
    if outline.source.parsed_text[start] != outline.source.text[start]:  # a blanked macro
        return not is_prose(node)
    sigil = outline.source.text[node.start_byte : start]
    return node.end_byte == end and sigil in (b"", b":") and bool(_NAME_NODES.search(node.type))


def references_at(
    places: dict[str, list[tuple[int, int]]], target: Symbol, reading: Reading
) -> dict[str, list[Reference]]:
    """Describes what a server found, by file. Its columns count UTF-16 units."""
    found: dict[str, list[Reference]] = {}
    for each in reading.outlines(reading.sources(sorted(places))):
        source = each.source
        rows: dict[int, Reference] = {}
        declared = {
            symbol.name_at
            for symbol in each.symbols
            if symbol.kind != "impl" and symbol.chain == target.chain
        }
        for row, units in sorted(places[source.name]):
            if row < len(source.lines):
                before = source.lines[row].decode().encode("utf-16-le")[: 2 * units]
                column = len(before.decode("utf-16-le", "ignore").encode())
                at = source.line_starts[row] + column
                node = each.tree.root_node.descendant_for_byte_range(at, at + 1)
                if at not in declared and not (node and is_prose(node)):
                    rows.setdefault(row, Reference.at(each, row, column))
        if rows:
            found[source.name] = list(rows.values())
        if sum(map(len, found.values())) >= ENOUGH:
            reading.stop()
    return found
