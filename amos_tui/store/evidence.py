"""Evidence records and their content."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, get_args

from amos_tui.schema.errors import StoreError
from amos_tui.schema.evidence import Capture, EvidenceRecord
from amos_tui.schema.outcomes import Completion, Outcome, Status
from amos_tui.schema.values import Json, Value
from amos_tui.store import blobs, evidence_index, source_index
from amos_tui.store.database import Db
from amos_tui.store.events import END

COLUMNS = (
    "session, number, at, tool, summary, effect, status, completion, detail,"
    " size, cut, masked, private, seq, blob, arguments"
)
_STATUSES, _COMPLETIONS = get_args(Status), get_args(Completion)
OUTCOMES = {
    "done": "status = 'succeeded'",
    "failed": "status != 'succeeded' AND completion = 'settled'",
    "outcome unknown": "completion = 'unknown'",
    "not started": "completion = 'not_started'",
}


class Scope(Value):
    """Which records a listing or a search may see."""

    sessions: tuple[str, ...] | None = None  # None: all
    public_only: bool = False
    changes_only: bool = False  # calls that could change something
    tool: str = ""
    outcome: str = ""  # a key of OUTCOMES

    def sql(self) -> tuple[str, Json]:
        sessions = self.sessions or ()
        conditions = {
            "session = :session": len(sessions) == 1,
            "session IN (SELECT value FROM json_each(:sessions))": len(sessions) != 1
            and self.sessions is not None,
            "NOT private": self.public_only,
            "effect != 'read'": self.changes_only,
            "tool = :tool": bool(self.tool),
            OUTCOMES.get(self.outcome, "1"): True,
        }
        values = {"session": "".join(sessions[:1]), "sessions": json.dumps(sessions), "tool": self.tool}
        return " AND ".join(condition for condition, applies in conditions.items() if applies), values


def insert(db: Db, capture: Capture, seq: int) -> None:
    record, outcome = capture.record, capture.record.outcome
    db.execute(
        f"INSERT INTO evidence ({COLUMNS}) VALUES ({', '.join('?' * 16)})",
        (
            *(record.session, record.number, record.at, record.tool, record.summary, record.effect),
            *(outcome.status, outcome.completion, outcome.detail),
            *(record.size, record.cut, record.masked, record.private, seq),
            *(blobs.put(db, capture.body, capture.digest), record.arguments),
        ),
    )


def set_outcome(db: Db, session: str, number: int, outcome: Outcome) -> None:
    """Update a record's outcome, when a call that went on as a job has ended."""
    query = "UPDATE evidence SET status = ?, completion = ?, detail = ? WHERE session = ? AND number = ?"
    db.execute(query, (outcome.status, outcome.completion, outcome.detail, session, number))


def from_row(row: tuple[Any, ...]) -> EvidenceRecord:
    fields = dict(zip(COLUMNS.split(", "), row, strict=True))
    outcome = Outcome(**{name: fields.pop(name) for name in ("status", "completion", "detail")})
    if outcome.status not in _STATUSES or outcome.completion not in _COMPLETIONS:
        raise StoreError(f"The stored outcome of e{fields['number']} is damaged.")
    fields |= {name: bool(fields.pop(name)) for name in ("masked", "private")}
    return EvidenceRecord(outcome=outcome, purged=fields.pop("blob") is None, **fields)


def last_number(db: Db, session: str) -> int:
    return db.execute("SELECT max(number) FROM evidence WHERE session = ?", (session,)).fetchone()[0] or 0


def recent(db: Db, session: str, limit: int) -> list[EvidenceRecord]:
    query = f"SELECT {COLUMNS} FROM evidence WHERE session = ? ORDER BY number DESC LIMIT ?"
    return [from_row(row) for row in db.execute(query, (session, limit))]


def find(db: Db, session: str, number: int) -> EvidenceRecord | None:
    query = f"SELECT {COLUMNS} FROM evidence WHERE session = ? AND number = ?"
    row = db.execute(query, (session, number)).fetchone()
    return from_row(row) if row else None


def content(db: Db, session: str, number: int) -> bytes | None:
    """A record's content, checked against its digest. None if there is no such record, or it was purged."""
    row = db.execute(
        "SELECT body, digest FROM evidence JOIN blobs ON blobs.id = blob WHERE session = ? AND number = ?",
        (session, number),
    ).fetchone()
    if row and not (isinstance(row[0], bytes) and sha256(row[0]).digest() == row[1]):
        raise StoreError(f"Evidence e{number} is corrupt: its content does not match its SHA-256.")
    return row[0] if row else None


def unchecked_content(db: Db, session: str, number: int) -> bytes:
    query = "SELECT CAST(body AS BLOB) FROM evidence JOIN blobs ON blobs.id = blob WHERE session = ? AND number = ?"
    row = db.execute(query, (session, number)).fetchone()
    return bytes(row[0]) if row else b""


def page(db: Db, scope: Scope, limit: int, after: EvidenceRecord | None = None) -> list[EvidenceRecord]:
    """A page of the records in scope, newest first, continuing from `after`."""
    where, values = scope.sql()
    order = "number" if len(scope.sessions or ()) == 1 else "id"
    if after:
        where += f" AND {order} < (SELECT {order} FROM evidence WHERE session = :last AND number = :number)"
        values |= {"last": after.session, "number": after.number}
    query = f"SELECT {COLUMNS} FROM evidence WHERE {where} ORDER BY {order} DESC LIMIT :limit"
    return [from_row(row) for row in db.execute(query, values | {"limit": limit})]


def named(db: Db, scope: Scope, session_prefix: str, number: int) -> list[EvidenceRecord]:
    """The records with this number in sessions whose id has the prefix: at most two, to show ambiguity."""
    where, values = scope.sql()
    query = (
        f"SELECT {COLUMNS} FROM evidence"
        f" WHERE session >= :prefix AND session < :prefix || '~' AND number = :number AND {where} LIMIT 2"
    )
    return [from_row(row) for row in db.execute(query, values | {"prefix": session_prefix, "number": number})]


def purged_numbers(db: Db, session: str) -> set[int]:
    query = "SELECT number FROM evidence WHERE session = ? AND blob IS NULL"
    return {number for (number,) in db.execute(query, (session,))}


def private_numbers(db: Db, session: str) -> set[int]:
    query = "SELECT number FROM evidence WHERE session = ? AND private"
    return {number for (number,) in db.execute(query, (session,))}


def count(db: Db, session: str) -> int:
    total: int = db.execute("SELECT count(*) FROM evidence WHERE session = ?", (session,)).fetchone()[0]
    return total


def tools_in(db: Db, scope: Scope) -> list[tuple[str, int]]:
    """Each tool with its number of records, the most used first."""
    where, values = scope.sql()
    query = f"SELECT tool, count(*) FROM evidence WHERE {where} GROUP BY tool ORDER BY 2 DESC"
    return db.execute(query, values).fetchall()


def sessions_with_records(db: Db, limit: int) -> list[tuple[str, str | None, int]]:
    """Each session's id, title and number of records, the latest first. A deleted session has no title."""
    return db.execute(
        "SELECT session, title, records FROM"
        " (SELECT session, count(*) AS records, max(id) AS latest FROM evidence GROUP BY session)"
        " LEFT JOIN sessions ON sessions.id = session ORDER BY latest DESC LIMIT ?",
        (limit,),
    ).fetchall()


def sessions_in(db: Db, namespace: str) -> list[str]:
    query = "SELECT id FROM sessions WHERE namespace = ? AND parent IS NULL"
    return [session for (session,) in db.execute(query, (namespace,))]


def copy_records(db: Db, source: str, target: str, before: int = END) -> None:
    """Copy the records made before the seq `before` to a fork. They keep their numbers and share content."""
    db.execute(
        f"INSERT INTO evidence ({COLUMNS}) SELECT ?, {COLUMNS.removeprefix('session, ')} FROM evidence"
        " WHERE session = ? AND seq < ? ORDER BY number",
        (target, source, before),
    )


def drop_content(db: Db, where: str, values: Mapping[str, object]) -> None:
    """Mark the matching records as purged, and unlink their content.

    The content is deleted by `blobs.collect_garbage`, unless other records share it.
    """
    chunks = f"SELECT arguments FROM evidence WHERE tool = 'source' AND json_valid(arguments) AND {where}"
    revisions = db.execute(f"SELECT json_extract(arguments, '$.revision.id') FROM ({chunks})", values)
    source_index.forget_content(db, [revision for (revision,) in revisions])
    query = f"SELECT id, tool, summary FROM evidence WHERE blob IS NOT NULL AND {where}"
    for key, tool, summary in db.execute(query, values).fetchall():
        evidence_index.forget_record(db, key, tool, summary)
        db.execute("UPDATE evidence SET blob = NULL, arguments = '' WHERE id = ?", (key,))


def purge_session(db: Db, session: str) -> None:
    """Delete a session's records; a fork keeps its own. Follow it with `blobs.collect_garbage`."""
    drop_content(db, "session = :session", {"session": session})
    db.execute("DELETE FROM evidence WHERE session = ?", (session,))
