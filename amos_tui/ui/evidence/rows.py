"""Drawing an evidence record as one line."""

import re
from collections.abc import Sequence
from datetime import date, datetime

from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.text import one_line
from amos_tui.session.journal import Session
from amos_tui.ui.draw.lines import MARK_ROLES, Line, Span, spread

_TRIMMED_BYTES = 100  # of white space, which a whole result may have lost at its end


class WindowPresence:
    """Tells whether each record is in the model's window now, whole or in part, or only stored."""

    def __init__(self, session: Session) -> None:
        self._session = session.id
        self._in_instructions = session.in_instructions
        self._items = {item.evidence: item for item in session.state.window.items.values()}

    def of(self, record: EvidenceRecord) -> Span:
        if record.purged or record.private:
            return ("purged", "warning") if record.purged else ("private", "muted")
        if record.session == self._session and record.number in self._in_instructions:
            return "in window", "primary"
        if record.session != self._session or not (item := self._items.get(record.number)):
            return "not in window", "muted"
        if item.folded:
            return "shortened", "secondary"
        whole = item.message.images or len(item.message.text.encode()) + _TRIMMED_BYTES >= record.size
        return ("in window" if whole else "partly in window"), "primary"


def record_line(
    record: EvidenceRecord, name: str, about: Sequence[Span], right: Sequence[Span], width: int
) -> Line:
    mark = record.outcome.mark
    left = [
        (f"{name:<3} ", "accent"),
        (mark, MARK_ROLES[mark]),
        (f" {one_line(record.tool, 24)} ", "bold"),
        *about,
    ]
    return spread(left, right, width)


def subject_of(record: EvidenceRecord, room: int) -> str:
    """A record's summary on one line.

    A URL loses its scheme and then, to fit `room`, its middle: pages of one site differ at the end.
    """
    address = re.sub(r"^https?://(www\.)?", "", record.summary)
    if address == record.summary or len(address) <= room:
        return one_line(address, 200)
    half = max(room, 7) // 2
    return one_line(f"{address[: half - 1]}…{address[-half:]}")


def detail_of(record: EvidenceRecord, limit: int) -> Span:
    """The detail of a record's outcome, such as "exit 1", "10 snippets" or "full page"."""
    outcome = record.outcome
    text = f"{one_line(outcome.detail, limit)}  " if outcome.detail else ""
    return text, "muted" if outcome.ok else MARK_ROLES[outcome.mark]


def short_time(at: float) -> str:
    moment = datetime.fromtimestamp(at)
    if moment.date() == date.today():
        return f"{moment:%H:%M}"
    return f"{moment:%d %b}" if moment.year == date.today().year else f"{moment:%Y}"
