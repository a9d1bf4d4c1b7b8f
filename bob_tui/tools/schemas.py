"""A tool's arguments: the schema that the model is sent, and the check of what it sends back."""

import functools
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from bob_tui.llm.model import ToolSpec
from bob_tui.protocol.base import UserError
from bob_tui.tools.base import ArgumentsT, Tool

# Every request repeats the schemas, so what tells the model nothing is left out.
_NOISE = ("title", "default", "additionalProperties", "minLength", "minimum", "exclusiveMinimum")


def spec_of(tool: Tool[Any]) -> ToolSpec:
    arguments: type = tool.arguments
    schema = _schema_of(arguments) if tool.schema is None else tool.schema
    return ToolSpec(tool.name, tool.description, schema)


def validated(tool: Tool[ArgumentsT], arguments: Mapping[str, Any]) -> ArgumentsT:
    # Many models send null for an argument that they mean to leave out.
    own = tool.schema is None
    given = {name: value for name, value in arguments.items() if value is not None or not own}
    try:
        return tool.arguments.model_validate(given)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {_plain(problem['msg'])}"
            for problem in error.errors()[:8]
        )
        schema = spec_of(tool).schema
        required = schema.get("required", ())
        takes = ", ".join(n if n in required else f"{n}?" for n in schema.get("properties", ()))
        raise UserError(f"Bad arguments ({problems}). Call {tool.name}({takes}).") from None


def _plain(message: str) -> str:
    unknown = message.replace("Extra inputs are not permitted", "no such argument")
    return unknown.replace("Field required", "missing").removeprefix("Value error, ")


@functools.cache
def _schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    schema = _trimmed(arguments.model_json_schema())
    schema.pop("description", None)
    return schema


def _trimmed(schema: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in schema.items() if key not in _NOISE}
    if "anyOf" in kept:  # The first type is the one to send; the others are only tolerated.
        kept = _trimmed(kept.pop("anyOf")[0]) | kept
    if "properties" in schema:
        kept["properties"] = {name: _trimmed(each) for name, each in schema["properties"].items()}
    if "items" in schema:
        kept["items"] = _trimmed(schema["items"])
    return kept
