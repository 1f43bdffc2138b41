"""The append-only log."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.base import Event, Logged
from amos_tui.store import blobs, said, texts
from amos_tui.store.codec import decode_event
from amos_tui.store.database import Db

END = 2**62
_COLUMNS = f"seq, at, kind, version, {texts.COLUMNS}"
SELECT = f"SELECT {_COLUMNS} FROM events {texts.JOIN}"  # rows for `decoded`
SELECT_SHOWN = (
    f"SELECT {_COLUMNS} FROM events INDEXED BY events_shown {texts.JOIN} WHERE session = ? AND shown"
)


def insert(db: Db, session: str, logged: Logged, payload: bytes) -> None:
    event = logged.event
    decode_event(event.KIND, event.VERSION, payload)  # what would not read back must not get in
    row = db.execute(
        "INSERT INTO events (session, seq, at, kind, version, shown, text) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (session, logged.seq, logged.at, event.KIND, event.VERSION, event.shown(), texts.put(db, payload)),
    )
    if words := event.searchable():
        said.add(db, cast(int, row.lastrowid), words)


def between(
    db: Db, session: str, after: int = 0, before: int = END, kind: type[Event] | None = None
) -> Iterator[Logged]:
    """The events between two seqs, both excluded. The iterator is lazy, so consume it inside the read."""
    of_kind = "AND kind = ?" if kind else ""
    query = f"{SELECT} WHERE session = ? AND seq > ? AND seq < ? {of_kind} ORDER BY seq"
    return decoded(db.execute(query, (session, after, before, *([kind.KIND] if kind else []))))


def latest(
    db: Db, session: str, kinds: Sequence[type[Event]], limit: int = END, before: int = END
) -> list[Logged]:
    """The last `limit` events of these kinds, oldest first."""
    # A query for each kind walks its index backwards and stops early; one with IN would sort them all.
    query = f"{SELECT} WHERE session = ? AND kind = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
    rows = sorted(row for kind in kinds for row in db.execute(query, (session, kind.KIND, before, limit)))
    return list(decoded(rows[-limit:]))


def shown_before(db: Db, session: str, seq: int, limit: int) -> list[Logged]:
    query = f"{SELECT_SHOWN} AND seq < ? ORDER BY seq DESC LIMIT ?"
    return list(decoded(db.execute(query, (session, seq, limit))))[::-1]


def shown_after(db: Db, session: str, seq: int, limit: int) -> list[Logged]:
    query = f"{SELECT_SHOWN} AND seq > ? ORDER BY seq LIMIT ?"
    return list(decoded(db.execute(query, (session, seq, limit))))


def payloads(db: Db, session: str) -> Iterator[tuple[int, float, str, int, bytes]]:
    """Each event as it is stored, in order: its seq, time, kind, version and JSON."""
    for seq, at, kind, version, *stored in db.execute(f"{SELECT} WHERE session = ? ORDER BY seq", (session,)):
        yield seq, at, kind, version, texts.unpack(*stored)


def rewrite(db: Db, session: str, seq: int, version: int, payload: bytes) -> None:
    """Replace an event, which erases what it held."""
    blobs.detach(db, session, seq)
    query = "UPDATE events SET version = ?, text = ? WHERE session = ? AND seq = ?"
    db.execute(query, (version, texts.put(db, payload), session, seq))


def decoded(rows: Iterable[Any]) -> Iterator[Logged]:
    for seq, at, kind, version, unpacked, body in rows:
        if not isinstance(seq, int):
            raise StoreError("A stored event is damaged: it has no place in its log.")
        yield Logged(seq=seq, at=at, event=decode_event(kind, version, texts.unpack(unpacked, body)))
