"""What the log knows about a record: the call that made it, and what allowed that call."""

from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.values import Value
from amos_tui.store import events, evidence, sessions
from amos_tui.store.database import Db
from amos_tui.store.events import END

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
    for session, first, last in places:
        for logged in events.between(db, session, first - 1, last + 1, ToolFinished):
            if isinstance(finished := logged.event, ToolFinished) and finished.evidence == record.number:
                return session, logged.seq, finished
    return None


def files_of(db: Db, record: EvidenceRecord) -> dict[str, str]:
    """The digest of each file whose text the record holds, by path."""
    if record.tool != "attachment":
        finished = _finished(db, record) if record.effect == "read" else None
        return finished[2].seen if finished else {}
    for logged in events.between(
        db, record.session, record.seq - _LONGEST_PROMPT - 1, record.seq + 1, ContextAdded
    ):
        if isinstance(added := logged.event, ContextAdded) and added.evidence == record.number:
            return added.seen
    return {}


def latest(db: Db, session: str, limit: int) -> list[Origin]:
    """The origins of the latest calls that could change something, newest first."""
    scope = evidence.Scope(sessions=(session,), changes_only=True)
    return [origin(db, record) for record in evidence.page(db, scope, limit)]


def _approval(db: Db, session: str, before: int, call_id: str) -> str:
    query = f"{events.SELECT} WHERE session = ? AND kind = ? AND seq < ? ORDER BY seq DESC"
    for logged in events.decoded(db.execute(query, (session, ToolStarted.KIND, before))):
        if isinstance(started := logged.event, ToolStarted) and started.call_id == call_id:
            return started.approval
    return ""
