"""Encryption with a key in a file beside the store, so that the store alone gives no secret away."""

import hmac
import os
import tempfile
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from amos_tui.schema.errors import StoreError
from amos_tui.store.database import Db

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES, NONCE_BYTES = 32, 12
_KEY_OF_MEMORY = os.urandom(KEY_BYTES)  # for a store that has no file


class Seal:
    """Encrypts and decrypts within one operation on the store."""

    def __init__(self, db: Db) -> None:
        self._db = db

    def digest(self, body: bytes) -> bytes:
        return hmac.digest(self._key, body, "sha256")

    def encrypt(self, body: bytes) -> bytes:
        return (nonce := os.urandom(NONCE_BYTES)) + self._cipher.encrypt(nonce, body, None)

    def decrypt(self, sealed: bytes) -> bytes | None:
        """None if its key is lost."""
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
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
