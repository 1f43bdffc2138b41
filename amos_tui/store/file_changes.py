"""Copies of the files that tools changed, for rewind and /diff."""

import os

from amos_tui.schema.outcomes import FileChange
from amos_tui.store import blobs
from amos_tui.store.database import Db

_BODY = "(SELECT body FROM file_copies WHERE id = {})"


def insert(db: Db, session: str, seq: int, change: FileChange) -> None:
    """Record a file's content before and after a change.

    This is stored before the tool runs, so the write that it describes may never have happened.
    """
    copies = [
        None if body is None else blobs.put(db, body, table="file_copies")
        for body in (change.before, change.after)
    ]
    db.execute(
        "INSERT INTO file_changes VALUES (?, ?, ?, ?, ?)", (session, seq, os.fsencode(change.path), *copies)
    )


def paths_since(db: Db, session: str, seq: int) -> list[str]:
    query = "SELECT DISTINCT path FROM file_changes WHERE session = ? AND seq >= ? ORDER BY path"
    return [os.fsdecode(path) for (path,) in db.execute(query, (session, seq))]


def original(db: Db, session: str, path: str) -> bytes | None:
    """The file before this session first changed it."""
    query = f"SELECT {_BODY.format('before')} FROM file_changes WHERE session = ? AND path = ? ORDER BY rowid LIMIT 1"
    body: bytes | None = db.execute(query, (session, os.fsencode(path))).fetchone()[0]
    return body


def unwind(db: Db, session: str, seq: int, path: str, content: bytes | None) -> tuple[bytes | None, bool]:
    """`content` with our changes since `seq` undone, newest first, and whether that was all of them.
    It stops at a state that we did not make, since going further would discard someone else's edit."""
    query = (
        f"SELECT {_BODY.format('before')}, {_BODY.format('after')} FROM file_changes"
        " WHERE session = ? AND seq >= ? AND path = ? ORDER BY rowid DESC"
    )
    for before, after in db.execute(query, (session, seq, os.fsencode(path))):
        if content not in (before, after):
            return content, False
        content = before
    return content, True
