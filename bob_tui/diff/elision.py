"""Notices a comment that stands in for code, such as "rest of the file unchanged"."""

import re

MIN_LINES_LOST = 8
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\{/\*|<!--|--|;|%|\*|\"\"\"|\(|\[|\.\.\.|…)")
_STANDS_IN = re.compile(
    r"""\b(?:
        unchanged | omitted | truncated | elided | for\ brevity | and\ so\ on | no\ changes?
        | as\ (?:before|above|is|it\ was|they\ were) | (?:remains?|stays?|are|is)\ the\ same
        | rest\ of | the\ rest | (?:go|goes)\ here | same\ as
        | (?:existing|remaining|previous|original|other|more)\ (?:\w+\ )?
          (?:code|content|implementation|logic|lines|methods|functions|handlers|tests|imports
            |cases|routes|classes|fields|entries|items|sections|styles|rules)
    )\b
    | (?:\#|//|/\*|<!--|--|\[)\s*(?:\.\.\.|…) | (?:\.\.\.|…)\s*\w.*(?:\.\.\.|…)
    | 생략 | 기존.*동일""",
    re.IGNORECASE | re.VERBOSE,
)


def stand_in(before: str, after: str) -> str:
    """The new comment that seems to replace many lines, or ""."""
    if before.count("\n") - after.count("\n") < MIN_LINES_LOST:
        return ""
    known = set(map(str.strip, before.split("\n")))
    for line in map(str.strip, after.split("\n")):
        if (
            line not in known
            and len(line) < 200
            and _COMMENT.match(line)
            and _STANDS_IN.search(line)
        ):
            return line
    return ""
