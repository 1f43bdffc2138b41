"""Content-addressed bytes, stored in chunks so that a part can be read alone.

A request's message and a tool's output mostly repeat an event, so a blob of one chunk is compressed against that
event, its base. A trigger deletes a blob when the last record or request lets go of it.
"""

import re
from hashlib import sha256
from typing import cast

from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.calls import RequestSent
from amos_tui.store import texts
from amos_tui.store.database import Db

CHUNK = 2**15
SHORTEST_BASED = 200  # bytes
MOST_EVENTS_TRIED = 64
_SAME_IN_JSON = re.compile(rb'[^"\\\x00-\x20][^"\\\x00-\x1f]{11,47}')


def put(db: Db, body: bytes, digest: bytes | None = None, *, log: str | None = None) -> int:
    """Store bytes unless they are there already, and return their row id.

    `log` is the session whose latest events may hold the same text.
    """
    digest = digest or sha256(body).digest()
    if row := db.execute("SELECT id FROM blobs WHERE digest = ?", (digest,)).fetchone():
        return cast(int, row[0])
    base, payload = (log and _find_base(db, log, body)) or (None, b"")
    insert = "INSERT INTO blobs (digest, first_text, last_text, base) VALUES (?, ?, ?, ?)"
    return cast(int, db.execute(insert, (digest, *put_chunks(db, body, payload), base)).lastrowid)


def put_chunks(db: Db, body: bytes, base: bytes = b"") -> tuple[int, int]:
    """Store bytes as texts, and return the ids of the first and the last."""
    ids = [texts.put(db, body[at : at + CHUNK], base) for at in range(0, len(body) or 1, CHUNK)]
    return ids[0], ids[-1]


def get(db: Db, blob: int, chunks: slice = slice(None)) -> bytes:
    """A blob's bytes, or those of some of its chunks. Raises StoreError if one is damaged."""
    match db.execute(
        "SELECT first_text, last_text, (SELECT text FROM events WHERE id = base) FROM blobs WHERE id = ?",
        (blob,),
    ).fetchone():
        case (int(first), int(last), base) if ids := range(first, last + 1)[chunks]:
            payload = texts.get(db, base) if base else b""
            return b"".join(texts.get(db, text, payload) for text in ids)
        case (int(), int(), _):
            return b""
    raise StoreError("Stored content is damaged: it is missing.")


def salvage(db: Db, blob: int, chunks: slice = slice(None)) -> bytes:
    """Like `get`, but empty if it is damaged."""
    try:
        return get(db, blob, chunks)
    except StoreError:
        return b""


def chunk(db: Db, blob: int, number: int) -> bytes:
    """One chunk of a blob. It is empty if it is damaged, or past the end."""
    return salvage(db, blob, slice(number, number + 1))


def detach(db: Db, log: str, seq: int | None = None) -> None:
    """Store again, with no base, the blobs that rest on a session's events, or on the one at `seq`.

    Do it before those events are rewritten or deleted.
    """
    query = "SELECT blobs.id FROM events JOIN blobs ON base = events.id WHERE session = ?"
    rows = db.execute(query, (log,)) if seq is None else db.execute(f"{query} AND seq = ?", (log, seq))
    for (blob,) in rows.fetchall():
        update = "UPDATE blobs SET first_text = ?, last_text = ?, base = NULL WHERE id = ?"
        db.execute(update, (*put_chunks(db, salvage(db, blob)), blob))


def _find_base(db: Db, log: str, body: bytes) -> tuple[int, bytes] | None:
    """The id and JSON of an event of the latest step that holds a sample of `body`. A wrong one only costs room."""
    if not SHORTEST_BASED <= len(body) <= CHUNK or not (sample := _SAME_IN_JSON.search(body, len(body) // 2)):
        return None
    requests = 0
    for key, kind, *stored in db.execute(
        f"SELECT id, kind, {texts.COLUMNS} FROM events {texts.JOIN} WHERE session = ? AND unpacked <= ?"
        " ORDER BY seq DESC LIMIT ?",
        (log, 4 * CHUNK, MOST_EVENTS_TRIED),
    ):
        if kind == RequestSent.KIND:
            if (requests := requests + 1) == 2:
                break
        elif sample[0] in (payload := texts.unpack(*stored)):
            return key, payload
    return None
