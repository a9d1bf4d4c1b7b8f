"""OAuth tokens, clients and server metadata, in one private file that all sessions share.

The SDK's own file store is SQLite, which is not safe in a home folder on NFS.
"""

import asyncio
import fcntl
import time
from pathlib import Path
from typing import Literal

import msgspec

from bob_tui.store.folders import data_folder, make_private, read_if_sound, write_private


class _Value(msgspec.Struct):
    text: str
    expires: float | None = None


class _File(msgspec.Struct):
    version: Literal[1]
    values: dict[str, _Value]


class TokenStore:
    """The SDK's `OAuthStore`. A file that cannot be read holds nothing, which means a new login."""

    def __init__(self) -> None:
        self._path: Path = data_folder() / "mcp-logins.json"

    def read(self, key: object) -> str | None:
        value = self._values().get(str(key))
        return value.text if value else None

    async def get(self, key: object, /) -> str | None:
        return self.read(key)

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await asyncio.to_thread(self._swap, str(key), expected, value, ttl)

    def _swap(self, key: str, expected: str | None, text: str | None, ttl: int | None) -> bool:
        lock_path = make_private(self._path.parent) / "mcp-logins.lock"
        lock_path.touch(0o600)
        with open(lock_path, "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            values = self._values()
            earlier = values.pop(key, None)
            if (earlier.text if earlier else None) != expected:
                return False
            if text is not None:
                values[key] = _Value(text, None if ttl is None else time.time() + ttl)
            write_private(self._path, msgspec.json.encode(_File(1, values)))
            return True

    def _values(self) -> dict[str, _Value]:
        stored, now = read_if_sound(self._path, _File), time.time()
        values = stored.values if stored else {}
        return {key: each for key, each in values.items() if not each.expires or each.expires > now}
