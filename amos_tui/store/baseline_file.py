"""The temporary database in which undo keeps the workspace as it last saw it.

It is on disk, and not in memory, so that a step's changes can still be found after `kill -9`.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
PRAGMA journal_size_limit = 4000000;
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, entries BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS copies (path BLOB PRIMARY KEY, body BLOB NOT NULL);
"""


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Raise the database's failures, such as a full disk, as those of any other file."""
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(str(error)) from error


class BaselineFile:
    """Each folder's entries, and copies of the files that git does not hold. Use it from one thread."""

    def __init__(self, path: Path, is_secret: Callable[[bytes], bool]) -> None:
        """The copy of a secret file is held in memory alone, so that a crash leaves none behind."""
        self._is_secret, self._secret = is_secret, dict[bytes, bytes | None]()
        self._db = sqlite3.connect(path)
        self._db.executescript(_SCHEMA)

    def entries(self, folder: bytes) -> bytes | None:
        return self._one("SELECT entries FROM folders WHERE path = ?", folder)

    def set_entries(self, folder: bytes, entries: bytes | None) -> None:
        self._set("folders", folder, entries)

    def copy(self, path: bytes) -> bytes | None:
        return (
            self._secret[path]
            if path in self._secret
            else self._one("SELECT body FROM copies WHERE path = ?", path)
        )

    def set_copy(self, path: bytes, body: bytes | None) -> None:
        if self._is_secret(path):
            self._secret[path] = body
        else:
            self._set("copies", path, body)

    def clear(self) -> None:
        self._secret.clear()
        self._db.execute("DELETE FROM folders")
        self._db.execute("DELETE FROM copies")

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def _one(self, query: str, key: bytes) -> bytes | None:
        row: tuple[bytes] | None = self._db.execute(query, (key,)).fetchone()
        return row[0] if row else None

    def _set(self, table: str, key: bytes, value: bytes | None) -> None:
        if value is None:
            self._db.execute(f"DELETE FROM {table} WHERE path = ?", (key,))
        else:
            self._db.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", (key, value))
