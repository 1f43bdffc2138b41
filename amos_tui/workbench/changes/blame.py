"""Finding the step, the prompt and the request that made a hunk."""

import asyncio
from collections.abc import Sequence

from amos_tui.schema.changes import StepChange, Version
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.schema.events.restores import RestoreBegan
from amos_tui.schema.events.tools import USER_SHELL, ToolStarted
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.session.past_requests import number_before
from amos_tui.store import events, file_changes
from amos_tui.store.database import Db
from amos_tui.tools.editing.diffs import Range, differences
from amos_tui.undo.versions import same_content
from amos_tui.workbench.changes.comparing import FileDiff, Hunk, lines_of

_Span = tuple[int, int]  # lines from and to


class Origin(Value):
    """Where a change came from."""

    seq: int
    step: str
    prompt: str = ""
    request: int | None = None  # its number in the Context view


async def origin_of(session: Session, file: FileDiff, spans: list[_Span] | None) -> Origin | None:
    """The latest step that changed these lines, or without any this file. None if no step of this session did."""
    history = await session.store.read(file_changes.of_path, session.id, file.path)
    seq = await asyncio.to_thread(_maker, history, file.new, spans)
    return None if seq is None else await session.store.read(_origin, session.id, seq)


def span_near(hunk: Hunk, line: int) -> _Span:
    """The changed lines of a hunk that are nearest to this one, from 0. A hunk can hold the work of several steps."""
    _, _, first, last = min(hunk.ranges, key=lambda r: max(r[2] - line, line - max(r[2], r[3] - 1), 0))
    return (line, line + 1) if first <= line < last else (first, last)


def _maker(history: Sequence[StepChange], now: Version | None, spans: list[_Span] | None) -> int | None:
    """Follow the lines back through each version, until a step is found that touched them."""
    for made in reversed(history):
        before, after = made.change.before, made.change.after
        if made.outside or (spans and same_content(now, before)):
            continue
        if spans is None:
            return made.seq
        since = differences(lines_of(after), lines_of(now))
        spans = [_earlier(span, since) for span in spans if not _inserted(span, since)]
        own = differences(lines_of(before), lines_of(after))
        if any(_touches(span, first, last) for span in spans for _, _, first, last in own):
            return made.seq
        now, spans = before, [_earlier(span, own) for span in spans]
    return None


def _touches(span: _Span, first: int, last: int) -> bool:
    """Whether two stretches of lines overlap. A removal is an empty stretch, and touches its neighbours."""
    low, high = span
    return low <= last and first <= high if low == high or first == last else low < last and first < high


def _inserted(span: _Span, ranges: Sequence[Range]) -> bool:
    return any(start == end and first <= span[0] < span[1] <= last for start, end, first, last in ranges)


def _earlier(span: _Span, ranges: Sequence[Range]) -> _Span:
    """Where these lines were before the edits in `ranges`."""

    def place(line: int, is_end: bool) -> int:
        shift = 0
        for start, end, first, last in ranges:
            if line < first or (line == first and is_end):
                break
            if line < last:
                return end if is_end else start
            shift = end - last
        return line + shift

    low, high = place(span[0], False), place(span[1], True)
    return min(low, high), max(low, high)


def _origin(db: Db, session: str, seq: int) -> Origin | None:
    for logged in events.latest(db, session, (ToolStarted, RestoreBegan), 1, seq + 1):
        if isinstance(step := logged.event, RestoreBegan):
            return Origin(seq=seq, step=f"you {step.summary}")
        assert isinstance(step, ToolStarted)
        if step.tool == USER_SHELL:
            return Origin(seq=seq, step=f"your command {step.summary}")
        said = "".join(each.event.searchable() for each in events.latest(db, session, (UserSaid,), 1, seq))
        request = number_before(db, session, seq)
        return Origin(seq=seq, step=f"{step.tool} {step.summary}", prompt=said, request=request)
    return None
