"""A file's text as the model sees it."""

from bob_tui.workspace.files import is_binary
from bob_tui.workspace.ignores import text_encoding

MAX_LINE_CHARACTERS = 2000


def is_text(data: bytes) -> bool:
    return text_encoding(data) == "utf-16" or not is_binary(data)


def shown_text(data: bytes) -> str:
    """Without a byte order mark, and with U+FFFD for bytes that do not decode."""
    return data.decode(text_encoding(data), "replace")


def numbered(number: int, line: str, limit: int = MAX_LINE_CHARACTERS) -> str:
    line = line.removesuffix("\r")
    if len(line) > limit:
        line = f"{line[:limit]}… [{len(line) - limit:,} more characters]"
    return f"{number} | {line}"


def excerpt(line: bytes, at: int, width: int = 240) -> str:
    """The part of a long line around byte `at`."""
    start = 0 if len(line) <= width else max(0, min(at - width // 4, len(line) - width))
    text = line[start : start + width].decode("utf-8-sig", "replace").removesuffix("\r")
    if start:
        text = "…" + text.lstrip("\ufffd")
    return text.rstrip("\ufffd") + "…" if start + width < len(line) else text
