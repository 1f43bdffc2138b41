"""What the log knows about a record: the call that made it, and what allowed that call."""

from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.values import Value
from amos_tui.store import evidence, sessions
from amos_tui.store.codec import decode_event
from amos_tui.store.database import Db
from amos_tui.store.events import END

_FIELD = "json_extract(CAST(payload AS TEXT), '$.{}')"
_SELECT = "SELECT seq, kind, version, payload FROM events WHERE session = ? AND kind = ?"
_LONGEST_PROMPT = 200  # events: its attachments are committed with it


class Origin(Value):
    """A record, with what the log says of the call that made it."""

    record: EvidenceRecord
    approval: str = ""  # empty if nothing allowed it, or its session is gone
    diff: str = ""
    seconds: float | None = None
    share_shown: str = ""  # such as "2.0k of about 100k tokens", if the model got only a preview


def origin(db: Db, record: EvidenceRecord) -> Origin:
    if not (found := _finished(db, record)):
        return Origin(record=record)
    session, seq, finished = found
    began = record.outcome.completion != "not_started"
    return Origin(
        record=record,
        approval=_approval(db, session, seq, finished.call_id) if began else "",
        diff=finished.diff,
        seconds=finished.seconds,
        share_shown=finished.share_shown,
    )


def _finished(db: Db, record: EvidenceRecord) -> tuple[str, int, ToolFinished] | None:
    """The event that made the record, with its session and seq."""
    places = [(record.session, record.seq, record.seq)]
    places += [(info.id, 0, END) for info in sessions.sub_runs(db, record.session)]
    query = f"{_SELECT} AND seq BETWEEN ? AND ? AND {_FIELD.format('evidence')} = ?"
    for session, first, last in places:
        if row := db.execute(query, (session, ToolFinished.KIND, first, last, record.number)).fetchone():
            finished = decode_event(*row[1:])
            assert isinstance(finished, ToolFinished)
            return session, row[0], finished
    return None


def files_of(db: Db, record: EvidenceRecord) -> dict[str, str]:
    """The digest of each file whose text the record holds, by path."""
    if record.tool != "attachment":
        finished = _finished(db, record) if record.effect == "read" else None
        return finished[2].seen if finished else {}
    query = f"{_SELECT} AND seq BETWEEN ? AND ? AND {_FIELD.format('evidence')} = ?"
    given = (record.session, ContextAdded.KIND, record.seq - _LONGEST_PROMPT, record.seq, record.number)
    added = decode_event(*row[1:]) if (row := db.execute(query, given).fetchone()) else None
    return added.seen if isinstance(added, ContextAdded) else {}


def latest(db: Db, session: str, limit: int) -> list[Origin]:
    """The origins of the latest calls that could change something, newest first."""
    scope = evidence.Scope(sessions=(session,), changes_only=True)
    return [origin(db, record) for record in evidence.page(db, scope, limit)]


def _approval(db: Db, session: str, before: int, call_id: str) -> str:
    query = f"{_SELECT} AND seq < ? AND {_FIELD.format('call_id')} = ? ORDER BY seq DESC LIMIT 1"
    row = db.execute(query, (session, ToolStarted.KIND, before, call_id)).fetchone()
    started = decode_event(*row[1:]) if row else None
    return started.approval if isinstance(started, ToolStarted) else ""
