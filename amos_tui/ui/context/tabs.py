"""What each tab of the zoomed Context view lists, and shows for a row."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import ClassVar, Generic, Literal, TypeVar

import msgspec

from amos_tui.commands.families.compaction import preview_note
from amos_tui.commands.families.context_items import context_rows
from amos_tui.context.changes import Change, compare
from amos_tui.context.inventory import ContextRow, context_row
from amos_tui.context.revision import full_text
from amos_tui.schema.events.calls import MAIN
from amos_tui.schema.text import one_line, plural, short_count, short_size
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.session.past_requests import PastRequest, past_requests, wire_of
from amos_tui.ui.draw.bars import ink, thin_bar
from amos_tui.ui.draw.lines import BLANK, Line, Span, clip, fit, paragraph, spread
from amos_tui.ui.draw.pager import Layout
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.context import Context

T = TypeVar("T")
Form = Literal["changes", "body", "bytes"]
_NEXT_FORM: dict[Form, Form] = {"changes": "body", "body": "bytes", "bytes": "changes"}
_STATES = {"pinned": "warning", "folded": "faint", "off": "error", "": ""}
_GROUNDS = {"+": "on-added", "-": "on-removed"}
_BAR = 8


class Detail(Value):
    """What the view shows for the selected row."""

    title: str
    text: str = ""
    syntax: str | None = None
    layout: Layout | None = None  # instead of the text
    source: str = ""  # what a copy takes


class Tab(Generic[T]):
    """The base of the tabs: each loads its rows, draws them and gives their details."""

    NAME: ClassVar[str]
    EMPTY: ClassVar[str] = ""

    def __init__(self, bench: Workbench, sub_run: Session | None = None) -> None:
        self.bench, self.session = bench, sub_run or bench.session
        self.title = ""
        self.selected: object = None  # the key of the row that the cursor follows
        self._largest = 1

    async def load(self) -> Sequence[T]:
        raise NotImplementedError

    def key(self, row: T) -> object:
        raise NotImplementedError

    def row(self, row: T, width: int) -> Line:
        raise NotImplementedError

    async def detail(self, row: T) -> Detail:
        raise NotImplementedError

    def _sized(self, tokens: int, role: str, prefix: str = "") -> list[Span]:
        bar = thin_bar(tokens / max(1, self._largest), _BAR).ljust(_BAR)
        return [(f"{prefix + short_count(tokens):>6} ", "bold"), (f"{bar} ", role)]


class ItemsTab(Tab[ContextRow]):
    """Lists what is in the context window, by size or in the order sent."""

    NAME = "Items"
    by_size = True

    async def load(self) -> Sequence[ContextRow]:
        rows = _rows_of_sub_run(self.session) if self.session.parent else context_rows(self.bench)
        self._largest = rows[0].tokens
        self.title = (
            f"{plural(len(rows), 'item')}, {'largest first' if self.by_size else 'as sent'} · sizes in tokens"
        )
        return (
            rows
            if self.by_size
            else sorted(rows, key=lambda held: (1, held.item.id) if held.item else (0, 0))
        )

    def key(self, row: ContextRow) -> object:
        return row.id

    def row(self, row: ContextRow, width: int) -> Line:
        left = [*self._sized(row.tokens, ink(row.component)), (f"{row.kind_in_words:<12}", "muted")]
        label = (one_line(row.label), "muted" if row.state in ("folded", "off") else "")
        return spread([*left, label], [(row.state_in_words, _STATES[row.state])] if row.state else [], width)

    async def detail(self, row: ContextRow) -> Detail:
        name = f"item {row.id} · {row.kind_in_words} · turn {row.item.turn}" if row.item else row.id
        return Detail(title=f"{name} · ≈{row.tokens:,} tokens", text=row.text, source=row.text)


class PreviewTab(Tab[tuple[ContextRow, int, str]]):
    """Previews a compaction. A row is an item as it stands, and the size and text that it would have."""

    NAME = "Compaction"
    EMPTY = "Nothing is old or large enough to compact. As the session grows, this lists what c would move to evidence."

    async def load(self) -> Sequence[tuple[ContextRow, int, str]]:
        context = self.bench.feature(Context)
        revision, by_model = context.compaction().preview()
        self.title = preview_note(revision, by_model) if revision.touched else "What a compaction would do"
        rows = [
            (
                context_row(item, revision.window.sizes[item.id]),
                revision.size(item),
                full_text(new) if new else "",
            )
            for item in revision.touched
            for new in [revision.items.get(item.id)]
        ]
        self._largest = max((held.tokens for held, _, _ in rows), default=1)
        return rows

    def key(self, row: tuple[ContextRow, int, str]) -> object:
        return row[0].id

    def row(self, row: tuple[ContextRow, int, str], width: int) -> Line:
        held, after, _ = row
        left = [
            *self._sized(held.tokens, ink(held.component)),
            (f"{held.kind_in_words:<10}", "muted"),
            (held.label, ""),
        ]
        return spread(left, [(f"→ {short_count(after) if after else 'evidence'}", "success")], width)

    async def detail(self, row: tuple[ContextRow, int, str]) -> Detail:
        held, _, new = row
        text = f"── It would become ──\n{new or 'Nothing: it moves to evidence.'}\n\n── It is now ──\n{held.text}"
        return Detail(title=f"item {held.id} · {held.kind_in_words}", text=text, source=held.text)


class RequestsTab(Tab[PastRequest]):
    """Lists the requests sent, each with its changes, its body or its exact bytes."""

    NAME = "Requests"
    EMPTY = "No request has been sent yet. Each one shows here, with its exact body."
    form: Form = "changes"
    _sent: Sequence[PastRequest] = ()

    def next_form(self) -> None:
        self.form = _NEXT_FORM[self.form]

    async def load(self) -> Sequence[PastRequest]:
        self._sent = await past_requests(self.session)
        self._largest = max((r.usage.input or r.sent.estimated_input_tokens for r in self._sent), default=1)
        self.title = f"{plural(len(self._sent), 'request')}, newest first · sizes in tokens"
        return self._sent[::-1]

    def key(self, row: PastRequest) -> object:
        return row.number

    def row(self, row: PastRequest, width: int) -> Line:
        sent, reported = row.sent, row.usage.input
        left = [
            (f"{row.number:>{len(str(len(self._sent)))}} ", "muted"),
            *self._sized(reported or sent.estimated_input_tokens, "primary", "" if reported else "≈"),
            (f"{datetime.fromtimestamp(row.at):%H:%M:%S} ", "muted"),
            (f"{sent.purpose} " if sent.purpose != MAIN else "", "secondary"),
            (one_line(sent.target.model), ""),
        ]
        cached = "cache unknown" if row.cached == "unknown" else f"{row.cached} cached"
        return spread(
            left, [(cached, "muted") if row.status == "completed" else (row.status, "warning")], width
        )

    async def detail(self, row: PastRequest) -> Detail:
        wire = await wire_of(self.session, row)
        body, name = wire.body.decode(), f"request {row.number}"
        if self.form == "bytes":
            return Detail(
                title=f"{name} · exact bytes · {short_size(len(wire.body))}", text=body, source=body
            )
        if self.form == "body":
            text = await asyncio.to_thread(_indented, body)
            return Detail(
                title=f"{name} · body, indented · POST {wire.path}", text=text, syntax="json", source=body
            )
        old = await wire_of(self.session, self._sent[row.previous - 1]) if row.previous else None
        change = await asyncio.to_thread(compare, old, wire)
        since = f" since request {row.previous}" if row.previous else ""
        return Detail(
            title=f"{name} · changes{since}", layout=partial(_change_lines, row, change), source=body
        )


def _rows_of_sub_run(session: Session) -> list[ContextRow]:
    window, last = session.state.window, session.state.last_request
    prefix = ContextRow(
        id="instructions",
        kind="instruction",
        label="its instructions and tools",
        tokens=window.size_of_prefix(last.head_estimate) if last else 0,
        text="The Requests tab has them, as they were sent.",
        component="instructions",
    )
    items = (context_row(item, window.sizes[item.id]) for item in window.items.values())
    return sorted([prefix, *items], key=lambda held: -held.tokens)


def _indented(body: str) -> str:
    try:
        return msgspec.json.format(body, indent=2)
    except (ValueError, RecursionError):  # its opening was purged
        return body


def _change_lines(request: PastRequest, change: Change, width: int) -> list[Line]:
    sent, reported = request.sent, request.usage.input
    facts = {
        "sent to": f"{sent.target.model} on {sent.target.connector}",
        "estimated": f"{sent.estimated_input_tokens:,} tokens",
        "reported": f"{reported:,} tokens" if reported else "unknown",
        "cached": request.cached,
        "status": request.status,
        "fields": f"{', '.join(change.settings)} changed" if change.settings else "",
    }
    return [
        *paragraph(change.verdict, "success bold" if change.prefix_held else "warning bold", width),
        BLANK,
        *(
            clip([(f"{name:<11}", "muted"), (one_line(fact), "")], width)
            for name, fact in facts.items()
            if fact
        ),
        BLANK,
        *(fit([(line, role)], width, role) for line in change.lines for role in [_GROUNDS[line[0]]]),
    ]
