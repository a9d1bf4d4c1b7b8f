"""A file's symbols, from its language's query.

In a query, `@name` marks a name and the pattern's other capture gives the kind and the extent.
Of several patterns for one name, the first wins. `@owner` is a type that a method is declared
for, `@local` a parameter or local name, `@label` a name that only labels a value, `@scope` a body
with locals and no name, `@import` an import, and `@embedded` a block that is parsed again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bob_tui.symbols.names import split_name
from bob_tui.symbols.parsing import Source, parse, query, syntax_errors

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

CALLABLES = frozenset({"function", "method", "constructor", "property"})
CLASSES = frozenset({"class", "struct", "interface", "trait", "impl", "enum", "object"})
NAMESPACES = frozenset({"namespace", "module"})
MAX_DEPTH = 100
_MAX_SIGNATURE = 200
_BODIES = ("function_body", "class_body", "enum_class_body")

Span = tuple[int, int]


@dataclass(eq=False, slots=True)
class Symbol:
    """`start`, `end` and `name_at` count bytes; `first` and `last` are lines, from 1."""

    kind: str
    written: tuple[str, ...]
    start: int
    end: int
    name_at: int
    first: int
    last: int
    header: Span
    chain: tuple[str, ...] = ()
    namespaces: int = 0
    overload: int | None = None
    parent: Symbol | None = None
    children: list[Symbol] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.written[-1]

    @property
    def path(self) -> str:
        return "/".join(self.chain) + ("" if self.overload is None else f"[{self.overload}]")


@dataclass
class Outline:
    """`locals` maps a name to where it is declared, and to the bytes in which it then holds."""

    source: Source
    tree: Tree
    symbols: list[Symbol] = field(default_factory=list)
    locals: dict[str, dict[int, Span]] = field(default_factory=lambda: defaultdict(dict))
    labels: set[int] = field(default_factory=set)
    imports: list[Span] = field(default_factory=list)

    @property
    def top(self) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.parent is None]

    @property
    def first_error_line(self) -> int:
        return next((node.start_point[0] + 1 for node in syntax_errors(self.tree)), 0)

    def signature(self, symbol: Symbol) -> str:
        start, end = symbol.header
        header = self.source.text[start : min(end, start + 8 * _MAX_SIGNATURE)]
        text = " ".join(header.decode(errors="ignore").split()).rstrip(" {:")
        text = text.replace("( ", "(").replace(", )", ")").replace(" )", ")")
        return text if len(text) <= _MAX_SIGNATURE else text[:_MAX_SIGNATURE] + "…"

    def members(self, symbol: Symbol) -> list[Symbol]:
        """Its children, with the methods that the file defines for it elsewhere."""
        if symbol.kind == "impl" or symbol.kind in CALLABLES:
            return symbol.children
        outside = [
            each
            for each in self.symbols
            if each.chain[:-1] == symbol.chain
            and (len(each.written) > 1 or (each.parent and each.parent.kind == "impl"))
            and each.parent is not symbol
        ]
        return symbol.children + outside

    def enclosing(self, at: int) -> Symbol | None:
        around = [each for each in self.symbols if each.start <= at < each.end]
        return next((each for each in reversed(around) if not _is_hoisted(each)), None)


def outline(source: Source) -> Outline:
    result = Outline(source, parse(source))
    named: dict[int, tuple[int, str, dict[str, list[Node]]]] = {}
    scopes: list[Span] = []
    for pattern, captures in _matches(source, result.tree):
        kind = next(key for key in captures if key not in ("name", "owner") and key[0] != "_")
        node = captures[kind][0]
        if kind == "scope":
            scopes.append(node.byte_range)
        elif kind == "import":
            result.imports.append(node.byte_range)
        elif kind == "label":
            result.labels.add(node.start_byte)
        else:
            at = captures.get("name", [node])[0].start_byte
            if at not in named or pattern < named[at][0]:
                named[at] = (pattern, kind, captures)
    found = [_symbol(source, kind, captures) for _, kind, captures in named.values()]
    found += [Symbol("scope", ("",), start, end, start, 0, 0, (0, 0)) for start, end in scopes]
    _nest(result, sorted(found, key=lambda each: (each.start, -each.end, each.kind == "scope")))
    _number_overloads(result.symbols)
    return result


def _matches(
    source: Source, tree: Tree, depth: int = 0
) -> Iterator[tuple[int, dict[str, list[Node]]]]:
    from tree_sitter import QueryCursor, Range

    for pattern, captures in QueryCursor(query(source.language)).matches(tree.root_node):
        if "embedded" not in captures:
            yield pattern, captures
        elif depth < 3 and (block := captures["embedded"][0]).child_count > 2:
            first, last = block.children[0], block.children[-1]
            inside = Range(first.end_point, last.start_point, first.end_byte, last.start_byte)
            yield from _matches(source, parse(source, inside), depth + 1)


def _symbol(source: Source, kind: str, captures: dict[str, list[Node]]) -> Symbol:
    text, node = source.text, captures[kind][0]
    name = captures.get("name", [node])[0]
    start, end = name.byte_range
    written = split_name(text[start:end].decode(errors="replace"))
    name_at = max(text.rfind(written[-1].encode(), start, end), start)
    if kind == "local":
        return Symbol(kind, written, start, end, name_at, 0, 0, (0, 0))
    for owner in captures.get("owner", ()):
        written = (*split_name(text[owner.start_byte : owner.end_byte].decode()), *written)
    body, outer = _body(node), node
    wrappers = source.language.wrappers.split()
    while (parent := outer.parent) and parent.type in wrappers and _wraps(parent, outer):
        outer, body = parent, body or _body(parent)
    leader = outer
    while source.language.leaders and (before := leader.prev_named_sibling):
        if before.type != source.language.leaders:
            break
        leader = before
    # The signature leaves out annotations on lines of their own, and the body.
    begin = outer.start_byte
    if text.startswith((b"@", b"[", b"#["), begin):
        begin = max(begin, text.rfind(b"\n", begin, start) + 1)
    stop = outer.end_byte
    if body and body.start_byte >= end:
        ahead = body.prev_sibling
        while ahead and ahead.is_extra:  # a comment
            ahead = ahead.prev_sibling
        stop = ahead.end_byte if ahead else body.start_byte
    elif kind not in CALLABLES and (line_end := text.find(b"\n", end, stop)) >= 0:
        stop = line_end
    last = outer.end_point[0] + (outer.end_point[1] > 0)
    first = leader.start_point[0] + 1
    return Symbol(
        kind, written, leader.start_byte, outer.end_byte, name_at, first, last, (begin, stop)
    )


def _wraps(parent: Node, node: Node) -> bool:
    """Not if it also holds others of the kind, as in `const a = 1, b = 2`."""
    if node.type.endswith("_specifier"):  # `struct a {...} b;` defines two things
        return parent.type == "template_declaration"
    return all(
        not each or each.type != node.type
        for each in (node.prev_named_sibling, node.next_named_sibling)
    )


def _body(node: Node) -> Node | None:
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    for each in (node, value):
        if each and (body := each.child_by_field_name("body")):
            return body
    last = node.child(node.child_count - 1) if node.child_count else None
    return last if last and last.type in _BODIES else None


def _nest(result: Outline, ordered: list[Symbol]) -> None:
    around: list[Symbol] = []
    variables: set[tuple[str, ...]] = set()
    for symbol in ordered:
        while around and around[-1].end < symbol.end:
            around.pop()
        if len(around) >= MAX_DEPTH:
            continue
        # What comes before a name is not inside it, but for the fields of a `typedef struct`.
        holders = [
            each
            for each in reversed(around)
            if each.kind == "scope"
            or (
                (each.start, each.end) != (symbol.start, symbol.end)
                and (each.name_at < symbol.name_at or symbol.kind in ("field", "constant"))
            )
        ]
        in_body = bool(holders) and (holders[0].kind == "scope" or holders[0].kind in CALLABLES)
        if symbol.kind == "scope":
            around.append(symbol)
        elif symbol.kind == "local" or (symbol.kind == "variable" and in_body):
            span = (holders[0].start, holders[0].end) if in_body else (symbol.start, symbol.end)
            result.locals[symbol.name][symbol.name_at] = span
        elif not any(start <= symbol.name_at < end for start, end in result.imports):
            kinds = CLASSES if symbol.kind == "attribute" else None
            parents = (
                each for each in holders if (each.kind in kinds if kinds else each.kind != "scope")
            )
            parent = next(parents, None)
            if kinds and parent is None:
                continue
            symbol.chain = (*(parent.chain if parent else ()), *symbol.written)
            if symbol.kind in ("variable", "attribute"):
                if symbol.chain in variables:
                    continue  # assigned again
                variables.add(symbol.chain)
            if not kinds:
                around.append(symbol)
            _adopt(parent, symbol)
            result.symbols.append(symbol)


def _adopt(parent: Symbol | None, symbol: Symbol) -> None:
    in_class = parent is not None and parent.kind in CLASSES
    if symbol.kind == "function" and (in_class or len(symbol.written) > 1):
        symbol.kind = "method"
    elif symbol.kind == "attribute" or (symbol.kind == "variable" and in_class):
        symbol.kind = "field"
    symbol.parent = parent
    if parent:
        parent.children.append(symbol)
        symbol.namespaces = len(parent.chain) if parent.kind == "namespace" else parent.namespaces


def _is_hoisted(symbol: Symbol) -> bool:
    """A field that a method assigns belongs to the class, but encloses nothing."""
    siblings = symbol.parent.children if symbol.parent and symbol.kind == "field" else ()
    return any(each.start < symbol.start and symbol.end <= each.end for each in siblings)


def _number_overloads(symbols: list[Symbol]) -> None:
    alike: dict[tuple[str, ...], list[Symbol]] = defaultdict(list)
    for symbol in symbols:
        if symbol.kind != "impl" and symbol.kind not in NAMESPACES:
            alike[symbol.chain].append(symbol)
    for group in alike.values():
        for index, symbol in enumerate(group if len(group) > 1 else ()):
            symbol.overload = index
