"""What the log knows about a record: the call that made it, and what allowed that call."""

from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.values import Value
from amos_tui.store import evidence, sessions
from amos_tui.store.codec import decode_event
from amos_tui.store.database import Db
from amos_tui.store.events import END

_FIELD = "json_extract(CAST(payload AS TEXT), '$.{}')"
_SELECT = "SELECT seq, kind, version, payload FROM events WHERE session = ? AND kind = ?"


class Origin(Value):
    record: EvidenceRecord
    approval: str = ""  # empty if nothing allowed it, or its session is gone
    diff: str = ""
    seconds: float | None = None
    share_shown: str = ""  # such as "2.0k of about 100k tokens", if the model got only a preview


def origin(db: Db, record: EvidenceRecord) -> Origin:
    places = [(record.session, record.seq, record.seq)]
    places += [(info.id, 0, END) for info in sessions.sub_runs(db, record.session)]
    query = f"{_SELECT} AND seq BETWEEN ? AND ? AND {_FIELD.format('evidence')} = ?"
    for session, first, last in places:
        if row := db.execute(query, (session, ToolFinished.KIND, first, last, record.number)).fetchone():
            finished = decode_event(*row[1:])
            assert isinstance(finished, ToolFinished)
            began = record.outcome.completion != "not_started"
            approval = _approval(db, session, row[0], finished.call_id) if began else ""
            return Origin(
                record=record,
                approval=approval,
                diff=finished.diff,
                seconds=finished.seconds,
                share_shown=finished.share_shown,
            )
    return Origin(record=record)


def latest(db: Db, session: str, limit: int) -> list[Origin]:
    """Of the calls that could change something, newest first."""
    scope = evidence.Scope(sessions=(session,), changes_only=True)
    return [origin(db, record) for record in evidence.page(db, scope, limit)]


def _approval(db: Db, session: str, before: int, call_id: str) -> str:
    query = f"{_SELECT} AND seq < ? AND {_FIELD.format('call_id')} = ? ORDER BY seq DESC LIMIT 1"
    row = db.execute(query, (session, ToolStarted.KIND, before, call_id)).fetchone()
    started = decode_event(*row[1:]) if row else None
    return started.approval if isinstance(started, ToolStarted) else ""
