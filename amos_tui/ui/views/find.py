"""Find in the whole conversation, loaded or not."""

import asyncio
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from amos_tui.schema.events.base import Event
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.session.queries import END, next_match
from amos_tui.ui.dialogs.base import titled
from amos_tui.ui.host import SessionHost


def _words_of(event: Event) -> str:
    if isinstance(event, ToolFinished):
        return f"{event.tool} {event.summary}\n{event.diff or event.text}"
    return event.searchable() or getattr(event, "text", "") or getattr(event, "reason", "")


class FindBar(Vertical):
    """The search bar under the conversation, which steps from match to match."""

    PLACE = "Find"
    DEFAULT_CSS = "FindBar { height: 3; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter,up,ctrl+f", "step(-1)", "older", id="find.older", priority=True, tooltip="The match before"
        ),
        Binding("down", "step(1)", "newer", id="find.newer", tooltip="The match after"),
        Binding("escape", "close", "close"),
    ]

    def __init__(self, host: SessionHost) -> None:
        super().__init__(field := Input(placeholder="Find in the conversation"))
        self.field, self._amos = field, host
        self._seq, self._nth = END, 0  # the current match: its event, and which of its lines
        self._turn = asyncio.Lock()
        titled(self, "Find")

    def on_input_changed(self) -> None:
        self._amos.main.transcript.marks = (self.field.value,)
        self._start(-1, afresh=True)

    def action_step(self, step: int) -> None:
        self._start(step, afresh=False)

    def action_close(self) -> None:
        main = self._amos.main
        main.transcript.marks = ()
        main.transcript.redraw()
        main.composer.focus()
        self.remove()

    def _start(self, step: int, afresh: bool) -> None:
        query = self.field.value

        async def find() -> None:
            async with self._turn:
                if query == self.field.value:
                    self._seq = END if afresh else self._seq
                    self.border_subtitle = Content(await self._step(query.lower(), step) if query else "")
                    self._amos.main.transcript.redraw()

        self._amos.main.actions.start(find)

    async def _step(self, query: str, step: int) -> str:
        transcript, session = self._amos.main.transcript, self._amos.bench.session
        places = await transcript.lines_with(query, self._seq)
        if 0 <= self._nth + step < len(places):
            self._nth += step
        else:

            def matches(event: Event, seq: int) -> bool:
                return not session.state.is_rewound(seq) and query in _words_of(event).lower()

            found = await next_match(session.store, session.id, query, self._seq, step, matches)
            if found is None:
                return "no match" if self._seq == END else f"no {'older' if step < 0 else 'newer'} match"
            await transcript.load_around(found.seq)
            places = await transcript.lines_with(query, found.seq)
            self._seq, self._nth = found.seq, max(0, len(places) - 1) if step < 0 else 0
        if places:
            transcript.show_line(places[self._nth])
        return "enter older · ↓ newer · esc close"


async def open_view(host: SessionHost) -> None:
    main = host.main
    if not (bar := next(iter(main.query(FindBar)), None)):
        await main.query_one("#main").mount(bar := FindBar(host), after=main.conversation)
    bar.field.focus()
