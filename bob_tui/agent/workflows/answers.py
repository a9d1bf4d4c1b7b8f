"""The fields that an agent step must return."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from bob_tui.protocol.base import UserError
from bob_tui.protocol.changes import Finding

FINDINGS = "findings"
_FINDING_SHAPE = (
    '[{"path": "…", "line": <in the new file>, "severity": "high|medium|low", "text": "…"}]'
)
_SEVERITIES = ("high", "medium", "low")


def answer_format(fields: Sequence[str]) -> str:
    shapes = (f'"{name}": ' + (_FINDING_SHAPE if name == FINDINGS else '"…"') for name in fields)
    return f"End with one JSON object: {{{', '.join(shapes)}}}"


def read_answer(text: str, fields: Sequence[str]) -> tuple[dict[str, str], list[Finding]]:
    """Takes the last object in the text that has every field, whatever prose is around it."""
    found = _last_object(text, fields)
    values = {name: _as_text(found[name]) for name in fields if name != FINDINGS}
    if FINDINGS not in fields:
        return values, []
    try:
        findings = msgspec.convert(found[FINDINGS] or [], list[Finding], strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"The findings are not in the right form: {error}.") from error
    return values, sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def listed(findings: Sequence[Finding]) -> str:
    return "\n".join(f"- **{f.severity}** `{f.path}:{f.line}` {f.text}" for f in findings)


def _as_text(value: object) -> str:
    """False is empty, so that `when` can test it. A list gives one item a line."""
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    if value is None or value is False:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _last_object(text: str, fields: Sequence[str]) -> dict[str, Any]:
    decoder, end = json.JSONDecoder(strict=False), len(text)
    while (end := text.rfind("{", 0, end)) >= 0:
        try:
            found, _ = decoder.raw_decode(text, end)
        except (ValueError, RecursionError):
            continue
        if all(name in found for name in fields):
            return dict(found)
    raise UserError(f"The answer has no JSON object with {' and '.join(fields)}.")
