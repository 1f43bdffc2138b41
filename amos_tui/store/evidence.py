"""Evidence records and their content."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, cast, get_args

from amos_tui.schema.errors import StoreError
from amos_tui.schema.evidence import Capture, EvidenceRecord
from amos_tui.schema.outcomes import Completion, Outcome, Status
from amos_tui.schema.values import Json, Value
from amos_tui.store import blobs, calls, erasing, evidence_index, source_index, texts
from amos_tui.store.database import Db
from amos_tui.store.events import END

_FIELDS = "session, number, at, tool, effect, status, completion, size, cut, masked, private, seq, blob"
COLUMNS = f"{_FIELDS}, {texts.COLUMNS}"  # for `from_row`
SELECT = f"SELECT {COLUMNS} FROM evidence {texts.JOIN}"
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


def insert(db: Db, capture: Capture, seq: int, log: str | None = None) -> None:
    """Store a record. `log` is the session whose latest events report it."""
    record, outcome = capture.record, capture.record.outcome
    blob = blobs.put(db, capture.body, capture.digest, log=log)
    row = db.execute(
        f"INSERT INTO evidence ({_FIELDS}, text) VALUES ({', '.join('?' * 14)})",
        (
            *(record.session, record.number, record.at, record.tool, record.effect),
            *(
                outcome.status,
                outcome.completion,
                record.size,
                record.cut,
                record.masked,
                record.private,
                seq,
            ),
            *(blob, calls.put(db, calls.Call(record.summary, record.arguments, outcome.detail))),
        ),
    )
    evidence_index.queue(db, cast(int, row.lastrowid), blob, record.size)


def set_outcome(db: Db, session: str, number: int, outcome: Outcome) -> None:
    """Update a record's outcome, when a call that went on as a job has ended."""
    query = "UPDATE evidence SET status = ?, completion = ? WHERE session = ? AND number = ?"
    db.execute(query, (outcome.status, outcome.completion, session, number))
    calls.change(db, session, number, detail=outcome.detail)


def from_row(row: tuple[Any, ...]) -> EvidenceRecord:
    fields = dict(zip(_FIELDS.split(", "), row[:-2], strict=True)) | calls.unpack(*row[-2:])._asdict()
    outcome = Outcome(**{name: fields.pop(name) for name in ("status", "completion", "detail")})
    if outcome.status not in _STATUSES or outcome.completion not in _COMPLETIONS:
        raise StoreError(f"The stored outcome of e{fields['number']} is damaged.")
    fields |= {name: bool(fields.pop(name)) for name in ("masked", "private")}
    return EvidenceRecord(outcome=outcome, purged=fields.pop("blob") is None, **fields)


def last_number(db: Db, session: str) -> int:
    return db.execute("SELECT max(number) FROM evidence WHERE session = ?", (session,)).fetchone()[0] or 0


def recent(db: Db, session: str, limit: int) -> list[EvidenceRecord]:
    query = f"{SELECT} WHERE session = ? ORDER BY number DESC LIMIT ?"
    return [from_row(row) for row in db.execute(query, (session, limit))]


def find(db: Db, session: str, number: int) -> EvidenceRecord | None:
    query = f"{SELECT} WHERE session = ? AND number = ?"
    row = db.execute(query, (session, number)).fetchone()
    return from_row(row) if row else None


def content(db: Db, session: str, number: int) -> bytes | None:
    """A record's content, checked against its digest. None if there is no such record, or it was purged."""
    if not (row := _blob_of(db, session, number)):
        return None
    if sha256(body := blobs.salvage(db, row[0])).digest() != row[1]:
        raise StoreError(f"Evidence e{number} is corrupt: its content does not match its SHA-256.")
    return body


def unchecked_content(db: Db, session: str, number: int) -> bytes:
    return blobs.salvage(db, row[0]) if (row := _blob_of(db, session, number)) else b""


def start_of_content(db: Db, session: str, number: int, size: int) -> bytes:
    return blobs.chunk(db, row[0], 0)[:size] if (row := _blob_of(db, session, number)) else b""


def _blob_of(db: Db, session: str, number: int) -> tuple[int, bytes] | None:
    query = "SELECT blob, digest FROM evidence JOIN blobs ON blobs.id = blob WHERE session = ? AND number = ?"
    return cast(tuple[int, bytes] | None, db.execute(query, (session, number)).fetchone())


def page(db: Db, scope: Scope, limit: int, after: EvidenceRecord | None = None) -> list[EvidenceRecord]:
    """A page of the records in scope, newest first, continuing from `after`."""
    where, values = scope.sql()
    order = "number" if len(scope.sessions or ()) == 1 else "id"
    if after:
        where += f" AND {order} < (SELECT {order} FROM evidence WHERE session = :last AND number = :number)"
        values |= {"last": after.session, "number": after.number}
    query = f"{SELECT} WHERE {where} ORDER BY {order} DESC LIMIT :limit"
    return [from_row(row) for row in db.execute(query, values | {"limit": limit})]


def named(db: Db, scope: Scope, session_prefix: str, number: int) -> list[EvidenceRecord]:
    """The records with this number in sessions whose id has the prefix: at most two, to show ambiguity."""
    where, values = scope.sql()
    query = f"{SELECT} WHERE session >= :prefix AND session < :prefix || '~' AND number = :number AND {where} LIMIT 2"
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
    given = {"source": source, "target": target, "before": before}
    records = "evidence WHERE session = :source AND seq < :before"
    last = db.execute("SELECT coalesce(max(id), 0) FROM evidence").fetchone()[0]
    db.execute(
        f"INSERT INTO evidence ({_FIELDS}, text) SELECT :target, {_FIELDS.removeprefix('session, ')},"
        f" :base + number FROM {records} ORDER BY number",
        given | {"base": texts.copy(db, records, "number", given)},
    )
    for copy in db.execute("SELECT id, blob, size FROM evidence WHERE id > ? AND +blob", (last,)).fetchall():
        evidence_index.queue(db, *copy)


def drop_content(db: Db, where: str, values: Mapping[str, object]) -> None:
    """Mark the matching records as purged, and erase their arguments and any content that no other shares."""
    for session, number in _unlink(db, where, values):
        calls.change(db, session, number, arguments="")


def replace_content(db: Db, record: EvidenceRecord, body: bytes) -> None:
    key, old = db.execute(
        "SELECT id, blob FROM evidence WHERE session = ? AND number = ?", (record.session, record.number)
    ).fetchone()
    blob = blobs.put(db, body)
    db.execute("UPDATE evidence SET blob = ?, size = ? WHERE id = ?", (blob, len(body), key))
    calls.change(db, record.session, record.number, arguments="")
    evidence_index.forget(db, [key], [old])
    db.execute("DELETE FROM unindexed_evidence WHERE id = ?", (key,))
    evidence_index.queue(db, key, blob, len(body))


def purge_session(db: Db, session: str) -> None:
    """Delete a session's records; a fork keeps its own."""
    _unlink(db, "session = :session", {"session": session})
    db.execute("DELETE FROM evidence WHERE session = ?", (session,))


def _unlink(db: Db, where: str, values: Mapping[str, object]) -> list[tuple[str, int]]:
    """Take the matching records' content from them and from the indexes. Returns each one's session and number."""
    if chunks := db.execute(f"{SELECT} WHERE tool = 'source' AND {where}", values).fetchall():
        query = "SELECT json_extract(?1, '$.revision.id') WHERE json_valid(?1)"
        found = (db.execute(query, (from_row(chunk).arguments,)).fetchone() for chunk in chunks)
        source_index.forget_content(db, [row[0] for row in found if row])
        source_index.merge(db)
        erasing.rewrite_later(db, ["source_*"])
    rows = db.execute(
        f"SELECT id, blob, session, number FROM evidence WHERE +blob AND {where}", values
    ).fetchall()
    db.executemany("UPDATE evidence SET blob = NULL WHERE id = ?", (row[:1] for row in rows))
    evidence_index.forget(db, [row[0] for row in rows], {row[1] for row in rows})
    return [row[2:] for row in rows]
