"""Keeps what the user types into a command out of its transcript.

The line on which typing is echoed is dropped. A typed line that turns up again, because the
program redraws or repeats it, is blanked out. Typed text is held in memory only.
"""

import re
from collections import deque

from bob_tui.terminal.process import InputMode

NOTE = "[typed by the user]"
SHORTEST_BLANKED = 4
MOST_REMEMBERED = 2000
_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:<=>?]*[ -/]*[@-~]|O.)?")
_SIGNALS = "\x03\x04\x1a\x1c"


class Privacy:
    def __init__(self) -> None:
        self.typed_on_screen = False
        self._echoed_lines = 0
        self._within_line = False
        self._noted = False
        self._line = ""
        self._lines: deque[str] = deque(maxlen=MOST_REMEMBERED)
        self._pattern: re.Pattern[str] | None = None

    def typed(self, data: bytes, mode: InputMode, full_screen: bool) -> None:
        """Call it once all earlier output has been filtered."""
        if full_screen:
            self.typed_on_screen = True
            return
        keys = data.decode(errors="replace").replace("\n", "\r")
        self._remember(keys)
        if mode == "secret" or not keys.strip("\r" + _SIGNALS):
            return
        if mode == "lines":  # the terminal echoes every line at once; a program takes them in turn
            self._echoed_lines += keys.count("\r")
        self._within_line = mode == "keys" or not keys.endswith("\r")

    def filter(self, output: bytes, full_screen: bool) -> bytes:
        """`full_screen` is the terminal's state after this output."""
        if not full_screen:
            self.typed_on_screen = False
        elif self._within_line or self._echoed_lines:  # the key has opened a full-screen program
            self._within_line, self._echoed_lines, self._noted = False, 0, False
            self.typed_on_screen = True
            return b"\x1b[?1049h"
        kept = b""
        while output and (self._within_line or self._echoed_lines):
            _, newline, output = output.partition(b"\n")
            kept += b"" if self._noted else NOTE.encode()
            self._noted = not newline
            if newline:
                kept += b"\r\n"
                self._within_line = self._within_line and self._echoed_lines > 0
                self._echoed_lines = max(0, self._echoed_lines - 1)
        return kept + output

    def blank_out(self, text: str) -> str:
        if not self._pattern and (lines := self._worth_blanking()):
            self._pattern = re.compile("|".join(map(re.escape, lines)))
        return self._pattern.sub(NOTE, text) if self._pattern else text

    def _worth_blanking(self) -> list[str]:
        lines = {line.strip() for line in (*self._lines, self._line)}
        worth = (line for line in lines if len(line) >= SHORTEST_BLANKED)
        # The note comes first so that a typed "user" leaves it whole.
        return [NOTE, *longest] if (longest := sorted(worth, key=len, reverse=True)) else []

    def _remember(self, keys: str) -> None:
        for part in re.split(r"([\x00-\x08\x0a-\x1f\x7f])", _ESCAPE.sub("", keys)):
            if part in ("\x7f", "\x08"):
                self._line = self._line[:-1]
            elif part.replace("\t", "").isprintable():
                self._line += part
            else:
                self._lines.append(self._line)
                self._line = ""
        self._pattern = None
