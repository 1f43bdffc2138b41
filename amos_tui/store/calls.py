"""The free text of an evidence record, which is kept in `texts` so that it can be erased."""

from typing import NamedTuple

from amos_tui.store import texts
from amos_tui.store.codec import decode, encode
from amos_tui.store.database import Db


class Call(NamedTuple):
    """What a record says of its call."""

    summary: str
    arguments: str
    detail: str  # of its outcome


def put(db: Db, call: Call) -> int:
    return texts.put(db, encode(call))


def unpack(unpacked: int | None, body: object) -> Call:
    return decode(Call, texts.unpack(unpacked, body))


def change(db: Db, session: str, number: int, **changes: str) -> None:
    """Replace some of a record's text, which erases what it had."""
    query = f"SELECT id, {texts.COLUMNS} FROM evidence {texts.JOIN} WHERE session = ? AND number = ?"
    for key, *stored in db.execute(query, (session, number)).fetchall():
        db.execute(
            "UPDATE evidence SET text = ? WHERE id = ?", (put(db, unpack(*stored)._replace(**changes)), key)
        )
