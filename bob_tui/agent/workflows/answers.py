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
    values = {name: str(found[name] or "").strip() for name in fields}
    if FINDINGS not in fields:
        return values, []
    try:
        findings = msgspec.convert(found[FINDINGS] or [], list[Finding], strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"The findings are not in the right form: {error}.") from error
    findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    return values | {FINDINGS: listed(findings)}, findings


def listed(findings: Sequence[Finding]) -> str:
    return "\n".join(f"- **{f.severity}** `{f.path}:{f.line}` {f.text}" for f in findings)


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
