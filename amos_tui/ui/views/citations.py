"""Stepping through an answer's citations, each beside its source."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from amos_tui.evidence.citations import Citation, check
from amos_tui.evidence.search import Query
from amos_tui.schema.live import Changed
from amos_tui.schema.text import one_line, plural
from amos_tui.ui.dialogs.base import show, titled
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, Span, clip, divider, paragraph
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.evidence.actions import RecordView
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost

SEARCHED_CHARACTERS = 2_000_000


def _finding(citation: Citation) -> Span:
    """The label for a citation's check. A match gets no tick: finding the words does not prove the claim."""
    return (f"! {citation.finding}", "error bold") if citation.flagged else (f"· {citation.finding}", "muted")


def _unmarked(claim: str) -> str:
    return claim.replace("**", "").removeprefix("- ")


def _row(citation: Citation, width: int) -> Line:
    words, role = _finding(citation)
    return clip(
        [
            (f"{citation.name:<4} ", "accent"),
            (f"{words:<17}", role),
            (one_line(_unmarked(citation.claim), 300), ""),
        ],
        width,
    )


class Claim(Canvas):
    """Shows the selected citation's claim, and what its check found."""

    DEFAULT_CSS = "Claim { height: 10; max-height: 55%; }"
    citation: Citation | None = None

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if not (citation := self.citation):
            return ()
        verdict = paragraph(citation.explanation, "error" if citation.flagged else "muted", width)
        return [divider(width), *verdict, *paragraph(_unmarked(citation.claim), "", width)]


class Citations(RecordView):
    """The view that lists an answer's citations beside the cited record."""

    def __init__(self, host: SessionHost, answer: str, citations: list[Citation]) -> None:
        super().__init__(host)
        self._answer, self._citations = answer, citations
        self.rows, self._claim = RowList[Citation](_row), Claim()
        self._list = titled(Vertical(self.rows, self._claim), "Citations")

    def compose(self) -> ComposeResult:
        yield Horizontal(self._list, self.reader, classes="split")
        yield KeyHints()

    def on_mount(self) -> None:
        self._list_all(self._citations)

    def follow(self, signal: object) -> None:
        async def check_again() -> None:
            self._list_all(await check(self.bench.session, self._answer))

        if signal == Changed(topic="purge"):
            self.amos.main.actions.start(check_again)

    def on_row_list_chosen(self) -> None:
        self.reader.pager.focus()

    def on_row_list_moved(self) -> None:
        if citation := self.rows.current:
            self._claim.citation = citation
            self._claim.redraw()
            self.amos.main.actions.start(lambda: self._open(citation))

    def _list_all(self, citations: list[Citation]) -> None:
        flagged = sum(citation.flagged for citation in citations)
        self._list.border_subtitle = Content(f"{plural(len(citations), 'citation')} · {flagged} flagged")
        self.rows.set_items(citations)

    async def _open(self, citation: Citation) -> None:
        if not citation.record:
            self.reader.say(citation.explanation, "error")
            return
        marks: list[str] = []

        def locate(body: bytes) -> tuple[str, int]:
            text = body.decode(errors="replace")
            if citation.span:
                marks.extend(filter(None, map(str.strip, text[slice(*citation.span)].splitlines())))
                return text, citation.span[0]
            return text, Query.of_key_words(citation.claim).locate(text[:SEARCHED_CHARACTERS])[1]

        await self.reader.open(citation.record, locate, marks)


async def open_view(host: SessionHost, answer: str) -> None:
    if citations := await check(host.bench.session, answer):
        await show(host, Citations(host, answer, citations))
    else:
        host.tell("This message cites no evidence. /evidence lists every record.")
