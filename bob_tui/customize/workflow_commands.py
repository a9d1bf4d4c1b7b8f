"""Checks that the values in a workflow's command can only ever be data."""

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from bob_tui.customize.fields import EntryError

# Quoting protects a value in these alone: not in quotes, comments, arithmetic or here-documents.
_PLAIN = {
    *("program", "list", "pipeline", "redirected_statement", "subshell", "negated_command"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "for_statement", "do_group"),
    *("command", "concatenation", "file_redirect", "herestring_redirect", "word"),
}
_VALUE = "_value_"
_WRAPPER = re.compile(r"env|sudo|xargs|timeout|nohup|exec|command|time")
_RUNS_TEXT = re.compile(r"eval|let|trap|ssh|su|watch")
_INTERPRETER = re.compile(r"(?:ba|z|k|da|fi)?sh|python[\d.]*|node|perl|ruby")


def check_command(parts: list[str]) -> None:
    """`parts` are the texts between the command's values."""
    if any(part.endswith(("$", "\\")) for part in parts[:-1]):
        raise EntryError("write a value as {{name}}, with no `$` or `\\` before it")
    text = _VALUE.join(parts).encode(errors="replace")
    places = [found.start() for found in re.finditer(_VALUE.encode(), text)]
    root = Parser(Language(tree_sitter_bash.language())).parse(text).root_node
    if root.has_error or not all(_is_plain_word(root, place) for place in places):
        raise EntryError(
            "a {{value}} in a command is quoted for you, so it must be an argument or a file to "
            "redirect to, outside quotes, comments and substitutions"
        )
    for command in _commands(root):
        if program := _runs_its_text([_text(each) for each in command.named_children]):
            raise EntryError(
                f"`{program}` could run a {{{{value}}}} as code; call a script instead"
            )


def _is_plain_word(root: Node, place: int) -> bool:
    node = root.descendant_for_byte_range(place, place + 1)
    if node is None or node.type != "word":
        return False
    while node := node.parent:
        # Bash expands the word after `>&` twice.
        if node.type not in _PLAIN or any(child.type == ">&" for child in node.children):
            return False
    return True


def _commands(root: Node) -> list[Node]:
    nodes = [root]
    for node in nodes:
        nodes += node.named_children
    return [node for node in nodes if node.type == "command"]


def _runs_its_text(words: list[str]) -> str:
    """An interpreter is harmless if a script's name follows it at once."""
    names = [word.rpartition("/")[2] for word in words]
    start = next((at for at, word in enumerate(words) if "=" not in word), 0)
    wrapped = _WRAPPER.fullmatch(names[start])
    for at in range(start, len(words) if wrapped else start + 1):
        script = words[at + 1] if at + 1 < len(words) else "-"
        runs_text = script.startswith(("-", "<", _VALUE)) and script != "-m"
        if _WRAPPER.fullmatch(names[at]) and script.startswith(_VALUE):
            return names[at]
        if _RUNS_TEXT.fullmatch(names[at]) or (_INTERPRETER.fullmatch(names[at]) and runs_text):
            return names[at]
    return ""


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
