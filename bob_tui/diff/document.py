"""A file's text as the model sees it, and splices into it that keep every other byte."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from bob_tui.diff.align import changed_runs
from bob_tui.diff.model import split_lines
from bob_tui.protocol.base import UserError
from bob_tui.protocol.text import common_start, well_formed

BOM = "\ufeff"
_LONE_CR = re.compile("\r(?!\n)")
# In Shift JIS, GBK, Big5 and CP949, the second byte of a character may look like ASCII.
_MAYBE_ONE_CHARACTER = re.compile("[\udc81-\udcfe][@-~]")


class Splice(NamedTuple):
    """Puts `text` in place of a span of `Document.text`."""

    start: int
    end: int
    text: str


def plain(text: str) -> str:
    """Text from the model, in the form of `Document.text`."""
    return well_formed(text).replace("\r\n", "\n")


def source_bytes(source: str) -> bytes:
    """What `Document.spliced` gives, as it goes to disk."""
    return source.encode(errors="surrogateescape")


class Document:
    """`text` has no BOM, LF for every line ending, and U+FFFD for each byte that is not UTF-8."""

    def __init__(self, data: bytes) -> None:
        try:
            source, self.is_utf8 = data.decode(), True
        except UnicodeDecodeError:
            source, self.is_utf8 = data.decode(errors="surrogateescape"), False
        self.bom = BOM if source.startswith(BOM) else ""
        self._source = source.removeprefix(BOM)
        shown = self._source if self.is_utf8 else well_formed(self._source)
        # Taking out one character is twice as quick as replacing two.
        lone = _LONE_CR.search(shown) if "\r" in shown else None
        self.text = shown.replace("\r\n", "\n") if lone else shown.replace("\r", "")
        self._crlf_count = len(shown) - len(self.text)

    @cached_property
    def lines(self) -> list[str]:
        """Without their endings."""
        lines = self.text.split("\n")
        if not lines[-1]:
            lines.pop()
        return lines

    @property
    def has_crlf(self) -> bool:
        return self._crlf_count > 0

    @property
    def unterminated(self) -> bool:
        return self.text[-1:] not in ("", "\n")

    def offset(self, line: int) -> int:
        """Where the line with this index starts."""
        return min(sum(map(len, self.lines[:line])) + line, len(self.text))

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset)

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The new source. Splices come in order and do not overlap."""
        if self.is_utf8 and not self._crlf_count:
            return self.bom + _joined(self.text, splices)
        if self.is_utf8 and self._crlf_count == self.text.count("\n"):
            return self.bom + _joined(self._source, self._in_crlf_source(splices))
        narrow = (part for splice in splices for part in self._narrowed(splice))
        return self.bom + _joined(self._source, map(self._in_source, narrow))

    def _in_crlf_source(self, splices: Iterable[Splice]) -> Iterator[Splice]:
        position = ends = 0
        for start, end, text in splices:
            ends_before = ends + self.text.count("\n", position, start)
            position, ends = end, ends_before + self.text.count("\n", start, end)
            yield Splice(start + ends_before, end + ends, text.replace("\n", "\r\n"))

    def _in_source(self, splice: Splice) -> Splice:
        self._check_encoding(splice.text)
        start, end = (at + bisect_left(self._crlf_offsets, at) for at in (splice.start, splice.end))
        if start and _MAYBE_ONE_CHARACTER.match(self._source, start - 1):
            raise UserError(
                f"The file is not UTF-8, and in line {self.line_at(splice.start) + 1} the edit "
                "starts at a byte that may be half of a character. Leave that place out, or "
                "convert the file first with iconv."
            )
        return Splice(start, end, self._with_endings(splice.text, start))

    @cached_property
    def _crlf_offsets(self) -> list[int]:
        found = re.finditer("\r\n", self._source)
        return [match.start() - earlier for earlier, match in enumerate(found)]

    def _with_endings(self, text: str, start: int) -> str:
        """New lines end as the line at `start` does, or else as the last one that has an end."""
        if not self._crlf_count or "\n" not in text:
            return text
        end = self._source.find("\n", start)
        end = self._source.rfind("\n") if end < 0 else end
        return text.replace("\n", "\r\n") if self._source.endswith("\r", 0, end) else text

    def _narrowed(self, splice: Splice) -> Iterator[Splice]:
        """Leaves out what the splice repeats, since `text` does not tell the bytes behind it."""
        old, new = split_lines(self.text[splice.start : splice.end]), split_lines(splice.text)
        position, line = splice.start, 0
        for first, last, new_first, new_last in changed_runs(old, new):
            position += sum(map(len, old[line:first]))
            gone, come = old[first:last], new[new_first:new_last]
            if len(gone) != len(come):
                gone, come = ["".join(gone)], ["".join(come)]
            for old_text, new_text in zip(gone, come, strict=True):
                yield _trimmed(position, old_text, new_text)
                position += len(old_text)
            line = last

    def _check_encoding(self, text: str) -> None:
        if not self.is_utf8 and not text.isascii():
            foreign = next(character for character in text if not character.isascii())
            raise UserError(
                f"The file is not UTF-8, so writing {foreign!r} would mix two encodings. Keep new "
                "text to ASCII and leave its other characters where they are, or convert the file "
                "first with iconv."
            )


def _joined(text: str, splices: Iterable[Splice]) -> str:
    pieces, position = list[str](), 0
    for start, end, new in splices:
        pieces += text[position:start], new
        position = end
    return "".join([*pieces, text[position:]])


def _trimmed(start: int, old: str, new: str) -> Splice:
    head = len(common_start(old, new))
    tail = len(common_start(old[head:][::-1], new[head:][::-1]))
    return Splice(start + head, start + len(old) - tail, new[head : len(new) - tail])
