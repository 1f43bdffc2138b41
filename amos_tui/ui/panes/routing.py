"""The Routing pane: what each model cost, and why the last run took its route."""

import asyncio
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.commands.intents import OpenRouting
from amos_tui.config.sections.routing import DEFAULT
from amos_tui.routing.ledger import RunRecord, in_words, read_ledger
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import MAIN, RUNTIME, CallEnded
from amos_tui.schema.events.conversation import Rerouted, RunEnded, RunStarted
from amos_tui.schema.live import Changed
from amos_tui.schema.models import USUAL_REASON
from amos_tui.schema.text import money, one_line, plural
from amos_tui.state.spend import Spend, brief_cost
from amos_tui.ui.draw.lines import Line, Span, spread
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.panes.base import SidePane
from amos_tui.workbench.features.routing import Routing

MOST_MODELS = 4
_Row = tuple[list[Span], list[Span]]  # its left side, and its right
_MARKS = {"done": ("✓", "success"), "failed": ("✗", "error"), "running": ("●", "success")}


def run_row(run: RunRecord, so_far: Spend, width: int) -> Line:
    mark, role = _MARKS.get(run.ended.status if run.ended else "running", ("!", "warning"))
    cost = brief_cost(run.cost(so_far))
    left = [
        (f"{run.number} ", "muted"),
        (f"{mark} ", role),
        (one_line(run.model, max(12, width // 2)), "accent"),
        (
            "  " + one_line(run.reason) if run.reason != USUAL_REASON else "",
            "warning" if run.hops else "muted",
        ),
    ]
    saving = [(f"saved {money(saved)} · ", "success")] if (saved := run.saved(so_far)) else []
    return spread(left, [*saving, (cost, "muted" if "?" in cost else "")], width)


def concerns_routing(signal: object) -> bool:
    if isinstance(signal, Logged):
        return isinstance(signal.event, RunStarted | Rerouted | CallEnded | RunEnded)
    return isinstance(signal, Changed) and signal.topic in ("session", "settings", "caps")


class RoutingPane(SidePane):
    """The side pane that says where the session's money went."""

    TITLE, ORDER, INTERVAL = "Routing", 40, 0.5
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "zoom",
            "explain",
            id="routing.explain",
            tooltip="Explain each run's route",
            priority=True,
        ),
    ]

    def compose(self) -> ComposeResult:
        self._rows = RowList[_Row](lambda row, width: spread(*row, width), always_marked=False)
        self._by_model: dict[str, Spend] = {}
        self._read_up_to = ("", 0)  # a session and a seq
        self._reading = asyncio.Lock()
        yield self._rows

    def concerns(self, signal: object) -> bool:
        return concerns_routing(signal)

    async def reload(self) -> None:
        async with self._reading:
            await self._read_on()
        state, settings = self.bench.session.state, self.bench.feature(Routing).settings
        dearest = sorted(self._by_model.items(), key=lambda entry: (-entry[1].cost, -entry[1].calls))
        rows: list[_Row] = [
            (
                [(one_line(name), "accent")],
                [(f"{plural(spend.calls, 'call')}  ", "muted"), (spend.label.removeprefix("cost "), "")],
            )
            for name, spend in dearest[:MOST_MODELS]
        ]
        if state.spend.saved > 0:
            rows.append(([("saved by cheaper sub-agents", "muted")], [(money(state.spend.saved), "success")]))
        if state.spend.cache_read and state.spend.input:
            rows.append(
                (
                    [("input from the cache", "muted")],
                    [(f"{state.spend.cache_read / state.spend.input:.0%}", "")],
                )
            )
        if (route := state.route) and (route.name != DEFAULT or route.source == "fallback"):
            rows.append(
                (
                    [
                        ("→ ", "secondary"),
                        (one_line(route.reason), "warning" if route.source == "fallback" else ""),
                    ],
                    [],
                )
            )
        self._rows.set_items(rows)
        choice = f"forced to {settings.route}" if settings.route else ""
        self.want(len(rows), choice or "nothing spent")
        self.set_caption(" · ".join(filter(None, [choice, "f5 explains"])))

    async def _read_on(self) -> None:
        """Add the calls since the last look, so that the cost stays flat as the session grows."""
        session = self.bench.session
        if self._read_up_to[0] != session.id:
            self._by_model, self._read_up_to = {}, (session.id, 0)
        after, self._read_up_to = self._read_up_to[1], (session.id, last := session.state.seq)
        for entry in (
            await session.store.read(read_ledger, session.id, after, last + 1) if last > after else ()
        ):
            whose = (
                "" if entry.call.purpose in (MAIN, RUNTIME) else f" · {in_words(entry.purpose).split()[0]}"
            )
            self._by_model.setdefault(entry.call.target.model + whose, Spend()).add(entry.call)

    def on_row_list_chosen(self) -> None:
        self.action_zoom()

    def action_zoom(self) -> None:
        self.amos.main.actions.open(OpenRouting())
