"""Whiteboard entries and notes."""

from msgspec.structs import replace

from amos_tui.schema.memory import Entry
from amos_tui.store.codec import decode, encode
from amos_tui.store.database import Db
from amos_tui.store.sessions import SessionInfo

_ONE = "(session = ? OR workspace = ?) AND store = ? AND key = ?"


def visible(db: Db, info: SessionInfo) -> list[Entry]:
    """The workspace's entries, and then the session's own."""
    query = "SELECT entry, used FROM memory_entries WHERE session = ? OR workspace = ? ORDER BY session, used"
    rows = db.execute(query, (info.id, info.workspace))
    return [replace(decode(Entry, payload), used=used) for payload, used in rows]


def put(db: Db, info: SessionInfo, entry: Entry) -> None:
    owner = (None, info.workspace) if entry.scope == "persistent" else (info.id, None)
    remove(db, info, entry)
    db.execute(
        "INSERT INTO memory_entries VALUES (?, ?, ?, ?, ?, ?)",
        (*owner, entry.store, entry.key, entry.used, encode(entry)),
    )


def touch(db: Db, info: SessionInfo, entry: Entry) -> None:
    query = f"UPDATE memory_entries SET used = ? WHERE {_ONE}"
    db.execute(query, (entry.used, info.id, info.workspace, entry.store, entry.key))


def remove(db: Db, info: SessionInfo, entry: Entry) -> None:
    db.execute(f"DELETE FROM memory_entries WHERE {_ONE}", (info.id, info.workspace, entry.store, entry.key))


def copy_entries(db: Db, source: str, target: str) -> None:
    """Copy a session's own entries to its fork."""
    db.execute(
        "INSERT INTO memory_entries SELECT ?, NULL, store, key, used, entry FROM memory_entries WHERE session = ?",
        (target, source),
    )
