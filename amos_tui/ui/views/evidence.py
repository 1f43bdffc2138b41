"""The evidence browser."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing, suppress
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input
from textual.worker import Worker

from amos_tui.commands.intents import ShowDiskUse
from amos_tui.evidence.references import REFERENCE, UnknownRecordError, resolve
from amos_tui.evidence.removal import size_on_disk
from amos_tui.evidence.search import MAX_QUERY, PAGE, Hit, Query, browse, locate_in_content, matching_line
from amos_tui.schema.errors import AmosError
from amos_tui.schema.evidence import EvidenceRecord, reference
from amos_tui.schema.live import Changed
from amos_tui.schema.text import plural, short_size
from amos_tui.ui.dialogs.base import show, titled
from amos_tui.ui.draw.lines import Line, clip, marked, width_of
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.evidence.actions import RecordView
from amos_tui.ui.evidence.filters import Filters
from amos_tui.ui.evidence.rows import WindowPresence, detail_of, record_line, short_time, subject_of
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost

EMPTY = "Every tool result and attachment is kept here, whole. There is none yet under these filters."
NO_MATCH = "Nothing matches here. Enter, then s, searches other sessions, where words match from their start."


class EvidenceBrowser(RecordView):
    """The full-screen view for searching, filtering and reading records."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "search", id="evidence.search", key_display="/"),
        Binding("s", "filter('session')", "session", id="evidence.by_session", tooltip="Filter by session"),
        Binding("t", "filter('tool')", "tool", id="evidence.by_tool", tooltip="Filter by tool"),
        Binding("o", "filter('outcome')", "outcome", id="evidence.by_outcome", tooltip="Filter by outcome"),
        Binding("d", "disk", "disk", id="evidence.disk", tooltip="Show disk use, and remove old content"),
        Binding("up", "move(-1)", "up", show=False),
        Binding("down", "move(1)", "down", show=False),
    ]

    def __init__(self, host: SessionHost, text: str, record: EvidenceRecord | None) -> None:
        super().__init__(host)
        self._wanted = record  # stays under the cursor when the list is filled
        self._query = Query(text)
        self.field = SearchField(
            text, placeholder="Search, or type an id", max_length=MAX_QUERY, select_on_focus=False
        )
        self.filters = Filters(host, record.session if record else host.bench.session.id)
        self.rows = RowList[Hit](self._row)
        self._list = titled(Vertical(self.field, self.filters, self.rows), "Evidence")
        self._where = WindowPresence(host.bench.session)
        self._near_end = asyncio.Event()
        self._shown: Hit | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(self._list, self.reader, classes="split")
        yield KeyHints()

    def on_mount(self) -> None:
        (self.reader.pager if self._wanted else self.field).focus()
        self._refill()

    def follow(self, signal: object) -> None:
        if isinstance(signal, Changed):
            # New records join only a plain list whose top is in view: they must not move what is being read.
            at_top = not self._query.terms and self.rows.cursor < PAGE // 2
            if signal.topic == "purge" or (signal.topic == "evidence" and at_top):
                self._wanted = self.rows.current.record if self.rows.current else None
                self._refill()

    def on_input_changed(self) -> None:
        if (query := Query(self.field.value)).text != self._query.text:
            self._query, self._wanted, self._shown = query, None, None
            self._refill()

    def on_input_submitted(self) -> None:
        self.rows.focus()

    def on_row_list_chosen(self) -> None:
        self.reader.pager.focus()

    def on_row_list_moved(self) -> None:
        if self.rows.cursor + PAGE > len(self.rows.items):
            self._near_end.set()
        if not (hit := self.rows.current):
            self._shown = None
            self.reader.say("")
        elif hit != self._shown:
            self._shown, query = hit, self._query
            opening = partial(
                self.reader.open, hit.record, partial(locate_in_content, query, hit), query.terms
            )
            self._replace("reading", opening)

    def action_move(self, rows: int) -> None:
        self.rows.action_move(rows)

    def action_search(self) -> None:
        self.field.focus()

    def action_filter(self, name: str) -> None:
        async def choose() -> None:
            if await self.filters.choose(name):
                self._wanted = None
                self._refill()

        self.amos.main.actions.start(choose)

    def action_disk(self) -> None:
        self.amos.main.actions.open(ShowDiskUse())

    def _refill(self) -> None:
        self._replace("filling", self._fill)

    def _replace(self, group: str, work: Callable[[], Coroutine[None, None, None]]) -> Worker[None]:
        """Start `work`, and cancel any earlier work in the same group."""
        return self.run_worker(work, group=group, exclusive=True)

    async def _fill(self) -> None:
        """Fill the list, staying a page ahead of the cursor and fetching more as it moves."""
        self._where = WindowPresence(self.bench.session)
        self._caption("searching…")
        hits: list[Hit] = []
        try:
            async with aclosing(self._batches()) as batches:
                async for batch in batches:
                    if batch:
                        self._extend(hits, batch)
                    while hits and self.rows.cursor + PAGE <= len(hits):
                        self._near_end.clear()
                        await self._near_end.wait()
        except AmosError as error:
            self.amos.main.actions.report(error)
        self.rows.empty = NO_MATCH if self._query.terms else EMPTY
        self.rows.set_items(hits)
        self._caption(plural(len(hits), "record"))

    def _extend(self, hits: list[Hit], batch: list[Hit]) -> None:
        first, wanted = not hits, self._wanted
        hits += batch
        keys = [hit.key for hit in hits] if first and wanted else []
        if first and wanted and (wanted.session, wanted.number) not in keys:
            hits.insert(0, Hit(record=wanted))
        cursor = keys.index(key) if wanted and (key := (wanted.session, wanted.number)) in keys else 0
        self.rows.set_items(hits, cursor if first else None)
        self._caption(f"{len(hits):,} or more records")

    async def _batches(self) -> AsyncGenerator[list[Hit], None]:
        if REFERENCE.fullmatch(self._query.text):
            with suppress(UnknownRecordError):  # then it is a word like any other
                yield [Hit(record=await resolve(self.bench.session, self._query.text))]
                return
        async with aclosing(
            browse(self.bench.store, self._query, self.filters.scope, self.bench.session.id)
        ) as batches:
            async for batch in batches:
                yield batch

    def _caption(self, text: str) -> None:
        self._list.border_subtitle = Content(f"{text} · store {short_size(size_on_disk(self.bench.store))}")

    def _row(self, hit: Hit, width: int) -> Line:
        record, (where, role) = hit.record, self._where.of(hit.record)
        if hit.passage:
            about = [
                *clip([(subject_of(record, width // 5), "muted")], width // 5),
                (f"  {matching_line(self._query, hit)}", ""),
            ]
            right = [(short_time(record.at), "muted")]
        else:
            right = [
                detail_of(record, width // 4),
                (f"{short_time(record.at)} {short_size(record.size):>8} ", "muted"),
                (f"{where:>9}", role),
            ]
            about = [(subject_of(record, width - width_of(right) - len(record.tool) - 9), "")]
        name = reference(record, self.bench.session.id)
        return record_line(record, name, marked(tuple(about), self._query.terms), right, width)


class SearchField(Input):
    """The browser's search input, with its own footer hint for Enter."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "to the list, for filters and actions")
    ]


async def open_view(host: SessionHost, text: str) -> None:
    """Open the browser at a record's id, or at words to search for."""
    record = await resolve(host.bench.session, text) if REFERENCE.fullmatch(text) else None
    await show(host, EvidenceBrowser(host, "" if record else text, record))
