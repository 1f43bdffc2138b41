"""The owner-only file that holds the OAuth tokens of MCP servers."""

import asyncio
import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from amos_tui.config.files import read_text, save_text
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Value

if TYPE_CHECKING:
    from mcp.client.oauth import StoreKey

FILE_NAME = "amos.logins.json"  # a name that starts so is private even if the workspace is $AMOS_HOME
_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret", "registration_access_token")


class _Entry(Value):
    text: str  # the SDK's record
    expires_at: float | None = None


class Logins:
    """The SDK's `OAuthStore`, which also masks every token that passes through it.

    The SDK derives each key from the server's exact address, so a token goes to no other.
    """

    def __init__(self, folder: Path, secrets: Secrets, local_only: Callable[[], bool]) -> None:
        self.path, self.local_only = folder / FILE_NAME, local_only
        self._secrets = secrets

    def learn_secrets(self) -> None:
        """Mask every saved token, in use or not. Raises ConfigError if the file is damaged."""
        for entry in self._read().values():
            self._mask(entry.text)

    async def get(self, key: "StoreKey", /) -> str | None:
        entry = (await asyncio.to_thread(self._read)).get(str(key))
        if entry:
            self._mask(entry.text)  # another AMOS may have refreshed it
        return entry.text if entry else None

    async def compare_and_set(
        self, key: "StoreKey", expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        entry = None
        if value is not None:
            self._mask(value)
            entry = _Entry(text=value, expires_at=None if ttl is None else time.time() + ttl)
        return await asyncio.to_thread(self._swap, str(key), expected, entry)

    def _swap(self, key: str, expected: str | None, new: _Entry | None) -> bool:
        """Replace an entry under a lock, since a refresh token may work once and many processes share it."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(self.path.with_suffix(".lock"), os.O_CREAT | os.O_WRONLY, 0o600), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            entries = self._read()
            old = entries.pop(key, None)
            if (old.text if old else None) != expected:
                return False
            save_text(self.path, msgspec.json.encode(entries | ({key: new} if new else {})).decode())
            return True

    def _read(self) -> dict[str, _Entry]:
        if not self.path.exists():
            return {}
        try:
            entries = msgspec.json.decode(read_text(self.path), type=dict[str, _Entry])
        except msgspec.DecodeError:
            raise ConfigError(f"{self.path} is damaged. Delete it, and log in again.") from None
        now = time.time()
        return {key: e for key, e in entries.items() if e.expires_at is None or e.expires_at > now}

    def _mask(self, text: str) -> None:
        with suppress(ValueError):  # the SDK ignores such a record too
            for name, secret in _secrets_in(json.loads(text)):
                self._secrets.add(f"MCP {name.replace('_', ' ')}", secret)


def _secrets_in(record: object) -> Iterator[tuple[str, str]]:
    for name, inner in record.items() if isinstance(record, dict) else ():
        if name in _SECRET_FIELDS and isinstance(inner, str):
            yield name, inner
        else:
            yield from _secrets_in(inner)
