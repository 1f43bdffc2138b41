"""Exact copies of the user's files. One that holds a secret is encrypted."""

from hashlib import sha256
from typing import cast

from amos_tui.store import texts
from amos_tui.store.database import Db
from amos_tui.store.sealing import Seal


class FileCopies:
    """Stores and reads copies within one operation on the store."""

    def __init__(self, db: Db) -> None:
        self._db, self._seal = db, Seal(db)

    def put(self, body: bytes, *, secret: bool) -> int:
        """Store a copy unless it is there already, and return its row id."""
        digest = self._seal.digest(body) if secret else sha256(body).digest()
        if row := self._db.execute("SELECT id FROM file_copies WHERE digest = ?", (digest,)).fetchone():
            return cast(int, row[0])
        insert = "INSERT INTO file_copies (digest, text, sealed) VALUES (?, ?, ?)"
        row = (digest, texts.put(self._db, self._seal.encrypt(body) if secret else body), secret)
        return cast(int, self._db.execute(insert, row).lastrowid)

    def get(self, copy: int) -> bytes | None:
        """None if its key is lost."""
        query = f"SELECT sealed, {texts.COLUMNS} FROM file_copies {texts.JOIN} WHERE id = ?"
        sealed, *stored = self._db.execute(query, (copy,)).fetchone()
        body = texts.unpack(*stored)
        return self._seal.decrypt(body) if sealed else body
