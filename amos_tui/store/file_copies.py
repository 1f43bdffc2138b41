"""Exact copies of the user's files.

One that holds a secret is encrypted with a key in a file beside the store, so the store alone gives none away.
"""

import hmac
import os
import tempfile
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, cast

from amos_tui.schema.errors import StoreError
from amos_tui.store.database import Db

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES, NONCE_BYTES = 32, 12
_KEY_OF_MEMORY = os.urandom(KEY_BYTES)  # for a store that has no file


class FileCopies:
    """Stores and reads copies within one operation on the store."""

    def __init__(self, db: Db) -> None:
        self._db = db

    def put(self, body: bytes, *, secret: bool) -> int:
        """Store a copy unless it is there already, and return its row id."""
        digest = hmac.digest(self._key, body, "sha256") if secret else sha256(body).digest()
        if row := self._db.execute("SELECT id FROM file_copies WHERE digest = ?", (digest,)).fetchone():
            return cast(int, row[0])
        if secret:
            body = (nonce := os.urandom(NONCE_BYTES)) + self._cipher.encrypt(nonce, body, None)
        insert = "INSERT INTO file_copies (digest, body, sealed) VALUES (?, ?, ?)"
        return cast(int, self._db.execute(insert, (digest, body, secret)).lastrowid)

    def get(self, copy: int) -> bytes | None:
        """None if its key is lost."""
        body, sealed = self._db.execute(
            "SELECT body, sealed FROM file_copies WHERE id = ?", (copy,)
        ).fetchone()
        if not sealed:
            return cast(bytes, body)
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher.decrypt(body[:NONCE_BYTES], body[NONCE_BYTES:], None)
        except InvalidTag:
            return None

    @cached_property
    def _cipher(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self._key)

    @cached_property
    def _key(self) -> bytes:
        if not (store := self._db.execute("PRAGMA database_list").fetchone()[2]):
            return _KEY_OF_MEMORY
        path = Path(f"{store}.key")
        try:
            if not path.exists():
                with (
                    tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as new,
                    suppress(FileExistsError),
                ):
                    new.write(os.urandom(KEY_BYTES))
                    os.fsync(new.fileno())
                    path.hardlink_to(new.name)  # another process may have been first
            return sha256(path.read_bytes()).digest()
        except OSError as error:
            raise StoreError(f"Cannot use {path}: {error.strerror}.") from error
