"""What is private to a worker on this machine: its state, versions and receipts."""

import time
from typing import Any, Literal

from amos_tui.schema.events.workers import WorkerStarted
from amos_tui.schema.jsontext import from_json
from amos_tui.schema.values import Json, Value
from amos_tui.store import events, sessions
from amos_tui.store.codec import encode
from amos_tui.store.database import Db
from amos_tui.store.sessions import SessionInfo

Kind = Literal[
    "binding",
    "mapping",
    "form",
    "consent",
    "capsule",
    "memory",
    "brain",
    "proposal",
    "order",
    "head",
    "draft",
]


class Version(Value):
    """One saved version of a worker's file."""

    number: int
    at: float
    summary: str
    text: str


def state(db: Db, worker: str, kind: Kind) -> dict[str, Any]:
    query = "SELECT name, value FROM worker_state WHERE worker = ? AND kind = ? ORDER BY rowid"
    return {name: from_json(stored) for name, stored in db.execute(query, (worker, kind))}


def get(db: Db, worker: str, kind: Kind, name: str) -> Any:
    query = "SELECT value FROM worker_state WHERE worker = ? AND kind = ? AND name = ?"
    row = db.execute(query, (worker, kind, name)).fetchone()
    return from_json(row[0]) if row else None


def put(db: Db, worker: str, kind: Kind, name: str, new: object) -> None:
    db.execute("INSERT OR REPLACE INTO worker_state VALUES (?, ?, ?, ?)", (worker, kind, name, encode(new)))


def remove(db: Db, worker: str, kind: Kind, name: str) -> None:
    db.execute("DELETE FROM worker_state WHERE worker = ? AND kind = ? AND name = ?", (worker, kind, name))


def forget(db: Db, worker: str) -> None:
    """Delete a worker's state and consent.

    Consent is filed under the worker's id, so that a version at another path can be compared with it.
    """
    db.execute("DELETE FROM worker_state WHERE worker = ?1 OR (kind = 'consent' AND name = ?1)", (worker,))


def latest_session(db: Db, workspace: str, worker: str | None) -> SessionInfo | None:
    """A folder's latest session of this worker or, given None, the latest that is no worker's."""
    for info in sessions.recent(db, workspace, events.END):
        if worker_of(db, info.id) == worker:
            return info
    return None


def worker_of(db: Db, session: str) -> str | None:
    started = (logged.event for logged in events.latest(db, session, [WorkerStarted], 1))
    return next((event.worker for event in started if isinstance(event, WorkerStarted)), None)


def versions(db: Db, worker: str, limit: int = 200) -> list[Version]:
    """A worker's saved versions, newest first."""
    query = (
        "SELECT number, at, summary, text FROM worker_versions WHERE worker = ? ORDER BY number DESC LIMIT ?"
    )
    rows = db.execute(query, (worker, limit))
    return [Version(number=number, at=at, summary=summary, text=text) for number, at, summary, text in rows]


def version_text(db: Db, worker: str, number: int) -> str | None:
    query = "SELECT text FROM worker_versions WHERE worker = ? AND number = ?"
    row = db.execute(query, (worker, number)).fetchone()
    return row[0] if row else None


def record_version(db: Db, worker: str, text: str, summary: str) -> int:
    """Save `text` as a new version unless the latest has it already, and return the version's number."""
    latest = next(iter(versions(db, worker, 1)), None)
    if latest and latest.text == text:
        return latest.number
    number = latest.number + 1 if latest else 1
    db.execute(
        "INSERT INTO worker_versions VALUES (?, ?, ?, ?, ?)", (worker, number, time.time(), summary, text)
    )
    return number


def save_receipt(db: Db, worker: str, receipt: Json) -> None:
    row = (receipt["runId"], worker, time.time(), encode(receipt))
    db.execute("INSERT OR REPLACE INTO worker_receipts VALUES (?, ?, ?, ?)", row)
    drop_draft(db, receipt["runId"])


def save_draft(db: Db, run: str, payload: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO worker_state VALUES ('', 'draft', ?, ?)", (run, payload))


def drafts(db: Db) -> dict[str, Json]:
    """The draft receipts, by run id, of the runs that have begun and have no receipt yet."""
    return state(db, "", "draft")


def drop_draft(db: Db, run: str) -> None:
    remove(db, "", "draft", run)


def receipts(db: Db, worker: str | None = None, run: str = "", limit: int = 200) -> list[Json]:
    """The stored receipts, newest first. `run` is the start of a run's id."""
    query = (
        "SELECT receipt FROM worker_receipts WHERE worker = coalesce(?, worker) AND instr(run, ?) = 1"
        " ORDER BY at DESC LIMIT ?"
    )
    return [from_json(row[0]) for row in db.execute(query, (worker, run, limit))]


def delete_receipt(db: Db, run: str) -> None:
    db.execute("DELETE FROM worker_receipts WHERE run = ?", (run,))
