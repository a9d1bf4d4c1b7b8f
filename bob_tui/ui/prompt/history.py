"""What the user has sent in one workspace, kept across sessions."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from bob_tui.protocol.base import UserError
from bob_tui.protocol.codec import encode_line
from bob_tui.store.folders import make_private, project_folder, write_private
from bob_tui.store.keys import load_keys
from bob_tui.ui.prompt.pastes import Draft

KEPT = 500
LARGEST_STORED = 100_000
SHORTEST_SECRET = 12
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


class _Line(msgspec.Struct):
    version: Literal[1]
    draft: Draft


class History:
    """A convenience, so a file that cannot be read or written never stops a message."""

    def __init__(self, workspace: Path, environment: Mapping[str, str]) -> None:
        self._path = project_folder(workspace) / "prompts.jsonl"
        self._environment = environment
        self._entries = self._read()
        self._index = len(self._entries)
        self._unsent = Draft()

    def add(self, draft: Draft) -> None:
        repeated = self._entries[-1:] == [draft]
        self._entries += [] if repeated else [draft]
        self._index = len(self._entries)
        if repeated or len(draft.text) > LARGEST_STORED:
            return
        with contextlib.suppress(OSError, UserError):
            if not any(secret in draft.text for secret in self._secrets()):
                make_private(self._path.parent)
                descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
                with open(descriptor, "wb") as file:
                    file.write(encode_line(_Line(1, draft)))

    def step(self, by: int, current: Draft) -> Draft | None:
        """The next older (-1) or newer (1) entry. After the newest comes what was being typed."""
        entries, index = self._entries, self._index
        if index == len(entries) or (current.text and current.text != entries[index].text):
            self._unsent = current
        if not 0 <= index + by <= len(entries):
            return None
        self._index += by
        return entries[self._index] if self._index < len(entries) else self._unsent

    def _read(self) -> list[Draft]:
        entries = []
        with contextlib.suppress(OSError):
            lines = self._path.read_bytes().splitlines(keepends=True)
            for line in lines[-KEPT:]:
                with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                    entries.append(msgspec.json.decode(line, type=_Line).draft)
            if len(lines) > 2 * KEPT:
                write_private(self._path, b"".join(lines[-KEPT:]))
        return entries

    def _secrets(self) -> list[str]:
        tables = [self._environment, *load_keys().accounts.values()]
        return [
            value
            for table in tables
            for name, value in table.items()
            if _SECRET_NAME.search(name) and len(value) >= SHORTEST_SECRET
        ]
