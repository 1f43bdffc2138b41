"""The Routing pane: a row for each run, with its model, reason and cost."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.commands.intents import OpenRouting
from amos_tui.routing.ledger import RunRecord, read_runs
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import Rerouted, RunEnded, RunStarted
from amos_tui.schema.live import Changed
from amos_tui.schema.text import money, one_line
from amos_tui.state.spend import Spend, brief_cost
from amos_tui.ui.draw.lines import Line, spread
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.host import SessionHost
from amos_tui.ui.panes.base import SidePane
from amos_tui.workbench.features.routing import Routing

RUNS_READ = 20
_MARKS = {"done": ("✓", "success"), "failed": ("✗", "error"), "running": ("●", "success")}


def run_row(run: RunRecord, so_far: Spend, width: int) -> Line:
    mark, role = _MARKS.get(run.ended.status if run.ended else "running", ("!", "warning"))
    cost = brief_cost(run.cost(so_far))
    left = [
        (f"{run.number} ", "muted"),
        (f"{mark} ", role),
        (one_line(run.model, max(12, width // 2)), "accent"),
        ("  " + one_line(run.reason), "warning" if run.hops else "muted"),
    ]
    saving = [(f"saved {money(saved)} · ", "success")] if (saved := run.saved(so_far)) else []
    return spread(left, [*saving, (cost, "muted" if "?" in cost else "")], width)


def concerns_routing(signal: object) -> bool:
    if isinstance(signal, Logged):
        return isinstance(signal.event, RunStarted | Rerouted | CallEnded | RunEnded)
    return isinstance(signal, Changed) and signal.topic in ("session", "settings", "caps")


class RoutingPane(SidePane):
    """The side pane that lists the latest runs."""

    TITLE, ORDER = "Routing", 40
    DEFAULT_CSS = "RoutingPane { height: 6; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "zoom",
            "explain",
            id="routing.explain",
            tooltip="Explain this run's route",
            priority=True,
        ),
    ]

    def __init__(self, host: SessionHost) -> None:
        super().__init__(host)
        self.runs = RowList[RunRecord](
            lambda run, width: run_row(run, self.bench.session.state.run_spend, width),
            "Each run's model, why it was chosen, and its cost. Enter sends a prompt; F5 sets up routes.",
            always_marked=False,
        )

    def compose(self) -> ComposeResult:
        yield self.runs

    def concerns(self, signal: object) -> bool:
        return concerns_routing(signal)

    async def reload(self) -> None:
        self.runs.set_items(await self.bench.store.read(read_runs, self.bench.session.id, RUNS_READ))
        settings = self.bench.feature(Routing).settings
        choice = f"forced: {settings.route}" if settings.route else "auto"
        self.set_caption(f"{choice} · f6 next" if settings.routes else "")

    def on_row_list_chosen(self) -> None:
        self.action_zoom()

    def action_zoom(self) -> None:
        run = self.runs.current
        self.amos.main.actions.open(OpenRouting(run=run.number if run else None))
