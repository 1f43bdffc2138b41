"""The append-only log."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.base import Event, Logged
from amos_tui.store.codec import decode_event
from amos_tui.store.database import Db

END = 2**62
_SELECT = "SELECT seq, at, kind, version, payload FROM events"


def insert(db: Db, session: str, logged: Logged, payload: bytes) -> None:
    event = logged.event
    decode_event(event.KIND, event.VERSION, payload)  # what would not read back must not get in
    row = db.execute(
        "INSERT INTO events (session, seq, at, kind, version, shown, payload) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (session, logged.seq, logged.at, event.KIND, event.VERSION, event.shown(), payload),
    )
    if words := event.searchable():
        db.execute("INSERT INTO said (rowid, text) VALUES (?, ?)", (row.lastrowid, words))


def between(
    db: Db, session: str, after: int = 0, before: int = END, kind: type[Event] | None = None
) -> Iterator[Logged]:
    """The events between two seqs, both excluded. The iterator is lazy, so consume it inside the read."""
    of_kind = "AND kind = ?" if kind else ""
    query = f"{_SELECT} WHERE session = ? AND seq > ? AND seq < ? {of_kind} ORDER BY seq"
    return _decoded(db.execute(query, (session, after, before, *([kind.KIND] if kind else []))))


def latest(
    db: Db, session: str, kinds: Sequence[type[Event]], limit: int = END, before: int = END
) -> list[Logged]:
    """The last `limit` events of these kinds, oldest first."""
    # A query for each kind walks its index backwards and stops early; one with IN would sort them all.
    query = f"{_SELECT} WHERE session = ? AND kind = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
    rows = sorted(row for kind in kinds for row in db.execute(query, (session, kind.KIND, before, limit)))
    return list(_decoded(rows[-limit:]))


def shown_before(db: Db, session: str, seq: int, limit: int) -> list[Logged]:
    query = (
        f"{_SELECT} INDEXED BY events_shown WHERE session = ? AND shown AND seq < ? ORDER BY seq DESC LIMIT ?"
    )
    return list(_decoded(db.execute(query, (session, seq, limit))))[::-1]


def shown_after(db: Db, session: str, seq: int, limit: int) -> list[Logged]:
    query = f"{_SELECT} INDEXED BY events_shown WHERE session = ? AND shown AND seq > ? ORDER BY seq LIMIT ?"
    return list(_decoded(db.execute(query, (session, seq, limit))))


def _decoded(rows: Iterable[Any]) -> Iterator[Logged]:
    for seq, at, kind, version, payload in rows:
        if not isinstance(seq, int):
            raise StoreError("A stored event is damaged: it has no place in its log.")
        yield Logged(seq=seq, at=at, event=decode_event(kind, version, payload))
