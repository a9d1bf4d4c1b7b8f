"""Turns a server's question (elicitation) into a form, and the filled form into its answer."""

import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec

from bob_tui.protocol.asks import Answer, Declined, Field, FieldValue, Filled, Form

_NONE = "(none)"


async def answer_question(
    server: str, question: Mapping[str, Any], ask: Callable[[Form], Awaitable[Answer]]
) -> dict[str, Any]:
    """Asks again, with what was typed, until the values fit the server's schema."""
    message = str(question.get("message", ""))
    schema = question.get("requestedSchema") or {}
    properties: dict[str, Any] = schema.get("properties") or {}
    required = schema.get("required") or ()
    fields = tuple(_field(name, each, name in required) for name, each in properties.items())
    link = str(question.get("url", ""))
    form = Form(f"{server} asks", message, fields, "I will open it" if link else "send", link)
    while isinstance(answer := await ask(form), Filled):
        try:
            content = _content(fields, properties, answer.values)
        except ValueError as error:
            kept = tuple(
                msgspec.structs.replace(each, default=answer.values.get(each.name, each.default))
                for each in fields
            )
            form = msgspec.structs.replace(form, message=f"{message}\n\n{error}", fields=kept)
        else:
            return {"action": "accept"} if link else {"action": "accept", "content": content}
    nobody = isinstance(answer, Declined) and answer.nobody
    return {"action": "cancel" if nobody else "decline"}


def _field(name: str, schema: Mapping[str, Any], required: bool) -> Field:
    label = str(schema.get("title") or name)
    label += f": {schema['description']}" if schema.get("description") else ""
    default, choices = schema.get("default"), _choices(schema)
    if schema.get("type") == "boolean":
        return Field(name, label, "switch", default is True)
    if schema.get("type") == "array":
        chosen = tuple(title for title, value in choices.items() if value in (default or ()))
        return Field(name, label, "choices", chosen, tuple(choices), required)
    if choices:
        titles = tuple(choices) if required or default is not None else (_NONE, *choices)
        initial = next((title for title, value in choices.items() if value == default), titles[0])
        return Field(name, label, "choice", initial, titles, required)
    return Field(name, label, "line", "" if default is None else str(default), required=required)


def _choices(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Each value by the title that the user sees."""
    schema = schema.get("items") or schema
    if titled := schema.get("oneOf") or schema.get("anyOf"):
        constants = [each for each in titled if "const" in each]
        return {str(each.get("title") or each["const"]): each["const"] for each in constants}
    values = schema.get("enum") or ()
    return dict(zip(map(str, schema.get("enumNames") or values), values, strict=False))


def _content(
    fields: tuple[Field, ...], properties: Mapping[str, Any], values: Mapping[str, FieldValue]
) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, FormatChecker

    content = {}
    for field in fields:
        schema, typed = properties[field.name], values.get(field.name, field.default)
        title = schema.get("title") or field.name
        if typed in ("", (), _NONE):
            if field.required:
                raise ValueError(f"{title} is needed.")
            continue
        try:
            content[field.name] = value = _value(schema, typed)
        except (ValueError, KeyError):
            wanted = {"integer": "a whole number", "number": "a number"}
            raise ValueError(
                f"{title} must be {wanted.get(schema.get('type'), 'one of the choices')}."
            ) from None
        limits = {key: schema[key] for key in schema if key.startswith(("min", "max", "format"))}
        for error in Draft202012Validator(limits, format_checker=FormatChecker()).iter_errors(
            value
        ):
            raise ValueError(f"{title}: {error.message}.")
    return content


def _value(schema: Mapping[str, Any], typed: FieldValue) -> Any:
    choices = _choices(schema)
    if isinstance(typed, bool):
        return typed
    if not isinstance(typed, str):
        return [choices[title] for title in typed]
    if choices:
        return choices[typed]
    if schema.get("type") == "integer":
        return int(typed)
    if schema.get("type") == "number":
        if not math.isfinite(number := float(typed)):
            raise ValueError(typed)
        return int(number) if number.is_integer() else number
    return typed
