"""Session rows, with their checkpoints and partial replies."""

from msgspec.structs import astuple

from amos_tui.schema.values import Value
from amos_tui.store import texts
from amos_tui.store.database import Db

COLUMNS = "id, workspace, title, created, updated, turns, parent, forked_from, namespace"


class SessionInfo(Value):
    """A session's row. `parent` is set for a sub-run."""

    id: str
    workspace: str
    title: str = ""
    created: float = 0.0
    updated: float = 0.0
    turns: int = 0
    parent: str | None = None
    forked_from: str | None = None
    namespace: str = ""


def from_row(row: tuple[object, ...]) -> SessionInfo:
    return SessionInfo(**dict(zip(COLUMNS.split(", "), row, strict=True)))  # type: ignore[arg-type]


def save(db: Db, info: SessionInfo) -> None:
    db.execute(
        f"INSERT INTO sessions ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
        " workspace = excluded.workspace, title = excluded.title, updated = excluded.updated,"
        " turns = excluded.turns",
        astuple(info),
    )


def starting_with(db: Db, prefix: str) -> list[SessionInfo]:
    """The sessions whose id has this prefix: at most two, enough to show that it is ambiguous."""
    query = f"SELECT {COLUMNS} FROM sessions WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2"
    return [from_row(row) for row in db.execute(query, (prefix,))]


def recent(db: Db, workspace: str | None = None, limit: int = 50) -> list[SessionInfo]:
    where = "AND workspace = :workspace" if workspace else ""
    query = f"SELECT {COLUMNS} FROM sessions WHERE parent IS NULL {where} ORDER BY updated DESC LIMIT :limit"
    return [from_row(row) for row in db.execute(query, {"workspace": workspace, "limit": limit})]


def sub_runs(db: Db, parent: str) -> list[SessionInfo]:
    query = f"SELECT {COLUMNS} FROM sessions WHERE parent = ? ORDER BY created"
    return [from_row(row) for row in db.execute(query, (parent,))]


def save_checkpoint(db: Db, session: str, version: int, state: bytes) -> None:
    drop_checkpoint(db, session)  # REPLACE would not run the trigger that erases its text
    db.execute("INSERT INTO checkpoints VALUES (?, ?, ?)", (session, version, texts.put(db, state)))


def drop_checkpoint(db: Db, session: str) -> None:
    db.execute("DELETE FROM checkpoints WHERE session = ?", (session,))


def checkpoint(db: Db, session: str, version: int) -> bytes | None:
    query = "SELECT text FROM checkpoints WHERE session = ? AND version = ?"
    row = db.execute(query, (session, version)).fetchone()
    return texts.get(db, row[0]) if row else None


def save_partial_reply(db: Db, session: str, text: str) -> None:
    db.execute("INSERT OR REPLACE INTO partial_replies VALUES (?, ?)", (session, text))


def clear_partial_reply(db: Db, session: str) -> None:
    db.execute("DELETE FROM partial_replies WHERE session = ?", (session,))


def partial_reply(db: Db, session: str) -> str:
    row = db.execute("SELECT text FROM partial_replies WHERE session = ?", (session,)).fetchone()
    return row[0] if row else ""
