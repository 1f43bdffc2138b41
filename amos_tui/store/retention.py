"""What evidence takes on disk, and removing the old part of it on request."""

from amos_tui.schema.values import Value
from amos_tui.store import erasing, evidence
from amos_tui.store.database import Db

_OLD = "blob IS NOT NULL AND at < :before"


class Share(Value):
    """The number and size of one session's records."""

    session: str
    title: str
    records: int
    size: int  # as captured; equal content is stored once


def by_session(db: Db, before: float = float("inf")) -> list[Share]:
    """Each session's share of the unpurged records made before a time, the largest first."""
    rows = db.execute(
        "SELECT session, coalesce(title, '(deleted)'), records, size FROM (SELECT session, count(*) AS records,"
        f" sum(size) AS size FROM evidence NOT INDEXED WHERE {_OLD} GROUP BY session)"
        " LEFT JOIN sessions ON sessions.id = session ORDER BY size DESC",
        {"before": before},
    )
    return [
        Share(session=session, title=name, records=count, size=size) for session, name, count, size in rows
    ]


def stored_size(db: Db, before: float = float("inf")) -> int:
    """The bytes that only records made before that time point at."""
    sizes = "SELECT size FROM evidence WHERE blob IS NOT NULL GROUP BY blob HAVING max(at) < ?"
    query = f"SELECT total(size) FROM ({sizes})"
    return int(db.execute(query, (before,)).fetchone()[0])


def expire(db: Db, before: float, most: int) -> bool:
    """Drop the content of up to `most` old records, and return whether any are left."""
    evidence.drop_content(
        db, f"id IN (SELECT id FROM evidence WHERE {_OLD} LIMIT {most})", {"before": before}
    )
    erasing.rewrite_later(db, erasing.ALWAYS_REWRITTEN)
    return db.execute(f"SELECT 1 FROM evidence WHERE {_OLD}", {"before": before}).fetchone() is not None
