"""The Context pane: what the next request will hold."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.ui.draw.bars import (
    component_lines,
    largest_lines,
    last_request_line,
    next_compaction_line,
    stacked_bar,
    totals_line,
)
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import BLANK, Line, paragraph
from amos_tui.ui.host import SessionHost
from amos_tui.ui.panes.base import SidePane
from amos_tui.ui.signals import Measured

FIXED_ROWS, FEWEST_BARS, MOST_LARGEST = 4, 6, 8


class Bars(Canvas):
    """Draws the next request's size, in total and by component, and its largest items where there is room."""

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self._amos = host

    def draw(self, width: int, height: int) -> Sequence[Line]:
        measured = self._amos.main.gauge.latest
        if not (budget := measured.budget):
            return paragraph(measured.problem or "What the next request holds shows here.", "muted", width)
        room, state = max(0, height - FIXED_ROWS), self._amos.bench.session.state
        rows = component_lines(budget, width, room)
        rows += largest_lines(state.window, budget, width, min(room - len(rows), MOST_LARGEST + 2))
        return [
            stacked_bar(budget, width),
            totals_line(budget, width),
            next_compaction_line(budget, width),
            *rows,
            *[BLANK] * (room - len(rows)),
            last_request_line(state, width),
        ]


class ContextPane(SidePane, can_focus=True):
    """The side pane for the next request's size."""

    TITLE = "Context"
    ORDER = 10
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.view('context')", "open", id="context.zoom"),
        Binding("c", "screen.command('/context compact')", "compact", id="context.compact_now"),
        Binding("u", "screen.command('/uncompact')", "uncompact", id="context.undo_last"),
        Binding("s", "screen.command('/context switch')", "switch a part", id="context.switch"),
    ]

    def compose(self) -> ComposeResult:
        self._bars = Bars(self.amos)
        yield self._bars

    def concerns(self, signal: object) -> bool:
        if isinstance(signal, Measured):
            self.set_caption("the next request · f2 opens" if signal.budget else "")
            self.want(FIXED_ROWS + FEWEST_BARS)
            self._bars.redraw()  # it is paced already, and there is nothing to read
        return False

    async def reload(self) -> None:
        self.want(FIXED_ROWS + FEWEST_BARS)
        self._bars.redraw()
