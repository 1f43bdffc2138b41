"""The conversations that external runtimes hold."""

from typing import Any

from msgspec import field

from amos_tui.schema.jsontext import from_json, to_json
from amos_tui.schema.values import Json, Value
from amos_tui.store.database import Db

_SELECT = "SELECT id, session, runtime, driver, current, handle FROM runtime_links"


class LinkRecord(Value):
    """Links a session to a conversation that an external runtime holds."""

    id: str
    session: str
    runtime: str
    driver: str
    current: bool = True
    handle: Json = field(default_factory=dict)

    @property
    def reference(self) -> Json:
        return {"version": 1, "id": self.id}


def save(db: Db, link: LinkRecord) -> None:
    if link.current:
        db.execute(
            "UPDATE runtime_links SET current = 0 WHERE session = ? AND runtime = ? AND current",
            (link.session, link.runtime),
        )
    db.execute(
        "INSERT INTO runtime_links VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
        " session = excluded.session, current = excluded.current, handle = excluded.handle",
        (link.id, link.session, link.runtime, link.driver, link.current, to_json(link.handle)),
    )


def find(db: Db, link_id: str) -> LinkRecord | None:
    return next(map(_record, db.execute(f"{_SELECT} WHERE id = ?", (link_id,))), None)


def current(db: Db, session: str) -> dict[str, LinkRecord]:
    """A session's current links, by runtime."""
    rows = db.execute(f"{_SELECT} WHERE session = ? AND current", (session,))
    return {link.runtime: link for link in map(_record, rows)}


def newest_first(db: Db) -> list[LinkRecord]:
    return list(map(_record, db.execute(f"{_SELECT} ORDER BY rowid DESC")))


def delete(db: Db, link_id: str) -> None:
    db.execute("DELETE FROM runtime_links WHERE id = ?", (link_id,))


def _record(row: Any) -> LinkRecord:
    link_id, session, runtime, driver, is_current, handle = row
    return LinkRecord(
        id=link_id,
        session=session,
        runtime=runtime,
        driver=driver,
        current=bool(is_current),
        handle=from_json(handle),
    )
