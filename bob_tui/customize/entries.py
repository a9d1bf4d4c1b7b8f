"""What the user's and the project's files turn into. `source` is the file, for display."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Mode:
    """`groups` maps each granted group to a pattern that paths must match, or to "".

    Patterns are for the `regex` module. `subagents` of None allows every subagent.
    """

    slug: str
    name: str
    role: str
    groups: Mapping[str, str]
    description: str = ""
    when_to_use: str = ""
    instructions: str = ""
    subagents: tuple[str, ...] | None = None
    source: str = ""


@dataclass(frozen=True)
class Persona:
    """A kind of subagent. `groups` of None means all that the mode has.

    `model` is "" for the default model, "light", or a litellm name.
    """

    name: str
    description: str
    prompt: str
    groups: Mapping[str, str] | None = None
    model: str = ""
    max_turns: int = 0
    source: str = ""


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path
    for_user: bool = True
    for_model: bool = True
    hint: str = ""
    source: str = ""


@dataclass(frozen=True)
class SlashCommand:
    name: str
    template: str
    description: str = ""
    hint: str = ""
    mode: str = ""
    source: str = ""


@dataclass(frozen=True)
class RuleFile:
    source: str
    text: str


@dataclass(frozen=True)
class Hook:
    event: str
    command: str
    matcher: str = ""
    timeout: float = 10
    source: str = ""


@dataclass(frozen=True)
class Sources:
    """Where files are looked for."""

    project: Path
    home: Path
    environment: Mapping[str, str] = field(default_factory=dict)
