"""One record in full: its facts above a pager."""

import asyncio
import re
from collections.abc import Callable, Sequence

from textual.containers import Vertical
from textual.content import Content

from amos_tui.evidence.queries import Origin, origin_of
from amos_tui.evidence.reading import caveats, read_bytes
from amos_tui.evidence.search import around, is_binary, literal
from amos_tui.schema.errors import AmosError
from amos_tui.schema.evidence import EvidenceRecord, reference
from amos_tui.schema.text import local_time, one_line, short_size
from amos_tui.ui.dialogs.base import titled
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import MARK_ROLES, Line, clip, divider, paragraph
from amos_tui.ui.draw.pager import Pager
from amos_tui.ui.evidence.formats import indented, syntax_of
from amos_tui.ui.host import SessionHost

Locate = Callable[[bytes], tuple[str, int]]  # content to its text, and where to open it
LINES_BEFORE_MATCH = 3
PASSAGE_CHARACTERS = 1200


def from_the_top(body: bytes) -> tuple[str, int]:
    return body.decode(errors="replace"), 0


class Facts(Canvas):
    """The header above a record: its summary, outcome, time and size."""

    DEFAULT_CSS = "Facts { height: 4; }"
    origin: Origin | None = None

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if not (origin := self.origin):
            return ()
        record, outcome = origin.record, origin.record.outcome
        facts = [
            local_time(record.at, seconds=True),
            short_size(record.size),
            "" if record.effect == "read" else f"{record.effect} effect",
        ]
        facts.append(f"{origin.seconds:.1f} s" if (origin.seconds or 0) >= 0.1 else "")
        facts.append(f"allowed by {origin.approval}" if origin.approval and record.effect != "read" else "")
        status = [(f"{outcome.mark} {one_line(outcome.label)}", MARK_ROLES[outcome.mark])]
        status += [(f" · {caveat}", "warning") for caveat in caveats(record)]
        if origin.share_shown:
            status.append((f" · the model saw {origin.share_shown}", "muted"))
        details = [(" · ".join(filter(None, facts)), "muted")]
        summary = clip([(one_line(record.summary, 400), "bold")], width)
        if height < 4:
            return [summary, clip([*status, (" · ", "muted"), *details], width)]
        return [summary, clip(status, width), clip(details, width), divider(width)]


class RecordReader(Vertical):
    """Shows one record, a part at a time: its result, the change that it made, or its arguments."""

    def __init__(self, host: SessionHost) -> None:
        self.facts, self.pager = Facts(), Pager()
        super().__init__(self.facts, self.pager)
        self._bench = host.bench
        self.record: EvidenceRecord | None = None
        self._parts: list[tuple[str, str, str | None]] = []  # name, text and syntax; the first is on show
        self._pattern: re.Pattern[str] | None = None
        self._marks: Sequence[str] = ()
        self._at = self._opened_at = 0
        titled(self, "Record")

    @property
    def text(self) -> str:
        return self._parts[0][1] if self._parts else ""

    @property
    def has_matches(self) -> bool:
        return self._pattern is not None

    def say(self, text: str, role: str = "muted") -> None:
        """Show a message in place of a record."""
        self.record, self._parts, self.facts.origin = None, [], None
        self.border_title, self.border_subtitle = Content("Record"), Content("")
        self.facts.redraw()
        self.pager.show_lines(lambda width: paragraph(text, role, width))

    async def open(
        self, record: EvidenceRecord, locate: Locate = from_the_top, marks: Sequence[str] = ()
    ) -> None:
        self.record = record
        origin = await origin_of(self._bench.store, record)
        try:
            text, at = await asyncio.to_thread(locate, await read_bytes(self._bench.store, record))
        except AmosError as error:
            text, at = f"({error})", 0
        spread_out = await asyncio.to_thread(indented, text)
        if self.record is not record:  # the cursor has moved on
            return
        self._marks = marks
        self._pattern = re.compile("|".join(map(literal, marks)), re.IGNORECASE) if marks else None
        if is_binary(text[:4000]):
            text, at = "(Binary content. Export it to open it with another program.)", 0
        elif spread_out:
            text, at = spread_out, self._match_after(spread_out, 0) or 0
        self._parts = [("result", text or "(no output)", syntax_of(record, text))]
        if origin.diff:
            self._parts.insert(1 if marks else 0, ("change", origin.diff, "diff"))
        if record.arguments:
            self._parts.append(("arguments", indented(record.arguments) or record.arguments, "json"))
        self.facts.origin = origin
        self.refresh_bindings()
        self.facts.redraw()
        self.border_title = Content(one_line(f"{reference(record, self._bench.session.id)} {record.tool}"))
        self._show(at)

    def next_part(self) -> None:
        if self._parts:
            self._parts.append(self._parts.pop(0))
            self._show(0)

    def step_to_match(self, step: int) -> None:
        """Go to the next or previous match, wrapping round at either end."""
        if not self._pattern:
            return
        if step > 0:
            at = self._match_after(self.text, self._at + 1) or self._match_after(self.text, 0)
        else:
            at = self._match_before(self._at)
            at = self._match_before(len(self.text)) if at is None else at
        if at is not None:
            self._show(at)

    def passage(self) -> str:
        """The text around the current match or, once the pager has been scrolled, from its top line."""
        top = self.pager.offset_in_text
        at, before = (self._at, PASSAGE_CHARACTERS // 4) if top == self._opened_at else (top, 0)
        return self.text[slice(*around(self.text, at, before, PASSAGE_CHARACTERS - before))]

    def _match_after(self, text: str, start: int) -> int | None:
        return found.start() if self._pattern and (found := self._pattern.search(text, start)) else None

    def _match_before(self, end: int) -> int | None:
        assert self._pattern
        chunk = 100_000  # a regex only searches forwards, so go back a chunk at a time
        for start in range(end - chunk, -chunk, -chunk):
            matches = self._pattern.finditer(self.text, max(start, 0), start + chunk + 1000)
            if earlier := [found.start() for found in matches if found.start() < end]:
                return earlier[-1]
        return None

    def _show(self, at: int) -> None:
        name, text, syntax = self._parts[0]
        lead_in = text[max(0, at - 160) : at].split("\n")[
            -1 - min(LINES_BEFORE_MATCH, self.pager.size.height // 4) :
        ]
        self.pager.show_text(text, syntax, at=at - len("\n".join(lead_in)), marks=self._marks)
        self._at, self._opened_at = at, self.pager.offset_in_text
        others = ", ".join(part[0] for part in self._parts[1:])
        self.border_subtitle = Content(name + (f" · also: {others}" if others else ""))
