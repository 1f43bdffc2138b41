"""The owner-only file that holds the OAuth tokens of MCP servers."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Self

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
    expires_at: float | None = None  # tokens have none; the records of an attempt to log in do
    server: str = ""  # a digest of its address, which may hold a key


class Logins:
    """The SDK's `OAuthStore`, which also masks every token that passes through it.

    The SDK derives each key from the server's exact address, so a token goes to no other.
    """

    def __init__(self, folder: Path, secrets: Secrets, local_only: Callable[[], bool]) -> None:
        self.path, self.local_only = folder / FILE_NAME, local_only
        self._secrets, self._server = secrets, ""

    def of(self, url: str) -> Self:
        """The same file, with what is written to it marked as that server's."""
        marked = copy(self)
        marked._server = sha256(url.encode(errors="replace")).hexdigest()[:16]
        return marked

    async def forget_attempts(self) -> None:
        """Delete what this server's attempts to log in have left, finished or not."""

        def forget() -> None:
            with self._locked():
                entries = self._read().items()
                self._write(
                    {key: e for key, e in entries if e.expires_at is None or e.server != self._server}
                )

        if self.path.exists():
            await asyncio.to_thread(forget)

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
            entry = _Entry(
                text=value, expires_at=None if ttl is None else time.time() + ttl, server=self._server
            )
        return await asyncio.to_thread(self._swap, str(key), expected, entry)

    def _swap(self, key: str, expected: str | None, new: _Entry | None) -> bool:
        with self._locked():
            entries = self._read()
            old = entries.pop(key, None)
            if (old.text if old else None) != expected:
                return False
            self._write(entries | ({key: new} if new else {}))
            return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A refresh token may work once, and many processes share it."""
        from filelock import FileLock  # slow, and most launches never write here

        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            yield

    def _write(self, entries: dict[str, _Entry]) -> None:
        save_text(self.path, msgspec.json.encode(entries).decode())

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
