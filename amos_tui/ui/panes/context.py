"""The Context pane: what the next request will hold."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.ui.draw.bars import component_lines, last_request_line, stacked_bar, totals_line
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import BLANK, Line, paragraph
from amos_tui.ui.host import SessionHost
from amos_tui.ui.panes.base import SidePane
from amos_tui.ui.signals import Measured


class Bars(Canvas):
    """Draws the next request's size, in total and by component."""

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self._amos = host

    def draw(self, width: int, height: int) -> Sequence[Line]:
        measured = self._amos.main.gauge.latest
        if not (budget := measured.budget):
            return paragraph(measured.problem or "What the next request holds shows here.", "muted", width)
        room = max(0, height - 3)
        rows = component_lines(budget, width, room)
        return [
            stacked_bar(budget, width),
            totals_line(budget, width),
            *rows,
            *[BLANK] * (room - len(rows)),
            last_request_line(self._amos.bench.session.state, width),
        ]


class ContextPane(SidePane, can_focus=True):
    """The side pane for the next request's size."""

    TITLE = "Context"
    ORDER = 10
    DEFAULT_CSS = "ContextPane { height: 11; max-height: 36%; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.view('context')", "zoom", id="context.zoom"),
        Binding("c", "screen.command('/context compact')", "compact", id="context.compact_now"),
        Binding("u", "screen.command('/context undo')", "undo", id="context.undo_last"),
        Binding("s", "screen.command('/context switch')", "switch a part", id="context.switch"),
    ]

    def compose(self) -> ComposeResult:
        self._bars = Bars(self.amos)
        yield self._bars

    def concerns(self, signal: object) -> bool:
        if isinstance(signal, Measured):
            self.set_caption("next request, estimated" if signal.budget else "")
            self._bars.redraw()  # it is paced already, and there is nothing to read
        return False

    async def reload(self) -> None:
        self._bars.redraw()
