"""The patch of an edit, as a few coloured lines under its call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bob_tui.protocol.text import counted, one_line, visible
from bob_tui.ui.conversation.rows import INDENT, LONGEST_PART, Line, Part, Row, clip
from bob_tui.ui.highlight import highlight

FOLDED_LINES = 12
FOLDED_CONTEXT = 1

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_FILE_HEAD = re.compile(r"--- .*\n\+\+\+ .*(?=\n@@)")
_FILLS = {"+": "added", "-": "removed", " ": ""}


@dataclass(eq=False, slots=True)
class PatchLine(Part):
    code: str
    path: str
    fill: str
    clipped: bool

    @property
    def text(self) -> str:
        return self.code

    def rows(self, width: int) -> list[Row]:
        tokens = highlight(self.code, self.path)[0] if self.fill else [(self.code, "muted")]
        spans = tuple((visible(text), role) for text, role in tokens)
        spans = clip(spans, self.room(width)) if self.clipped else spans
        return self.wrapped(spans, width, self.fill)


def patch_lines(patch: str, unfolded: bool) -> list[Part]:
    if unfolded:
        return list(_lines(patch, clipped=False))
    # Enough to fill the fold, even from hunks that are mostly context.
    lines = list(islice(_lines(patch, clipped=True), FOLDED_LINES * 8))
    changed = [isinstance(line, PatchLine) and bool(line.fill) for line in lines]
    shown = [
        line
        for index, line in enumerate(lines)
        if isinstance(line, Line)
        or any(changed[max(0, index - FOLDED_CONTEXT) : index + FOLDED_CONTEXT + 1])
    ][:FOLDED_LINES]
    total = sum(map(_FILE_HEAD.sub("", patch).count, ("\n+", "\n-")))
    if (more := total - sum(isinstance(line, PatchLine) and bool(line.fill) for line in shown)) > 0:
        shown.append(Line(((f"… {counted(more, 'more changed line')}", "faint"),)))
    return shown


def _lines(patch: str, clipped: bool) -> Iterator[Part]:
    several = "\ndiff --git " in patch
    path, old, new, hunks = "", 0, 0, 0
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            hunks = 0
        elif hunk := _HUNK.match(line):
            if hunks or several:
                yield Line((("   ⋮" if hunks else one_line(path), "faint"),))
            old, new, hunks = int(hunk[1]), int(hunk[2]), hunks + 1
        elif not hunks:
            if line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null":
                path = line[4:].strip('"\t').partition("/")[2]
        elif (sign := line[:1]) in _FILLS:
            fill, number = _FILLS[sign], old if sign == "-" else new
            lead = (*INDENT, (f"{number:>4} ", f"{fill} gutter"), (f"{sign} ", fill or "muted"))
            hang = (*INDENT, (" " * (len(lead[1][0]) + 2), fill or "muted"))
            code = line[1 : LONGEST_PART + 1].removesuffix("\r")
            code += "…" * (len(line) > LONGEST_PART + 1)
            yield PatchLine(code, path, fill, clipped, lead=lead, hang=hang)
            old, new = old + (sign != "+"), new + (sign != "-")
