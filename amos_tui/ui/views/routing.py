"""The Routing pane, zoomed: why each run went where it did, what it cost, and the set-up behind that."""

import shlex
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from amos_tui.config.sections.routing import AUTO
from amos_tui.routing.explain import comparison
from amos_tui.routing.ledger import RunRecord, read_ledger, read_runs
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.ports import Question
from amos_tui.schema.text import plural
from amos_tui.ui.dialogs.base import ReloadingView, show, titled
from amos_tui.ui.dialogs.question import QuestionDialog
from amos_tui.ui.draw.lines import Line, spread
from amos_tui.ui.draw.pager import Layout, Pager
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost
from amos_tui.ui.panes.routing import concerns_routing, run_row
from amos_tui.ui.routing.details import fact_lines, run_lines, session_lines
from amos_tui.ui.routing.forms import Forms, Words
from amos_tui.ui.routing.setup import Setting, setting_row, settings_of
from amos_tui.workbench.features.limits import Limits
from amos_tui.workbench.features.routing import Routing

_REMOVED_BY = {"route": ("routing", "unset"), "rule": ("routing", "unrule"), "helper": ("helpers", "off")}
_NEEDS = {
    "remove": tuple(_REMOVED_BY),
    "force": ("route",),
    "fallbacks": ("route",),
    "shift": ("rule",),
}


class RoutingView(ReloadingView):
    """The full-screen Routing view: the runs and the set-up, beside the details of the selected row."""

    DEFAULT_CSS = """
    RoutingView #lists > * { height: 1fr; width: 1fr; }
    RoutingView.-wide .split > #lists { width: 40%; max-width: 76; }
    RoutingView.-narrow .split > #lists { height: 8; layout: horizontal; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "add_route", "add route", id="routing.add_route", tooltip="Add a route"),
        Binding("r", "add_rule", "add rule", id="routing.add_rule", tooltip="Add a rule"),
        Binding("f", "force", "force", id="routing.force", tooltip="Force this route, or stop forcing it"),
        Binding("d", "remove", "remove", id="routing.remove", tooltip="Remove this route, rule or helper"),
        Binding("b", "fallbacks", "fallbacks", id="routing.fallbacks", tooltip="List this route's fallbacks"),
        Binding(
            "left_square_bracket",
            "shift(-1)",
            "earlier",
            id="routing.earlier",
            tooltip="Try this rule earlier",
        ),
        Binding(
            "right_square_bracket", "shift(1)", "later", id="routing.later", tooltip="Try this rule later"
        ),
        Binding("c", "cap", "cap", id="routing.cap", tooltip="Set a cap"),
        Binding("tab", "app.focus_next", "next side"),
        Binding("f5", "close", "close", show=False),
    ]

    def __init__(self, host: SessionHost, run: int | None) -> None:
        super().__init__(host)
        self.runs = RowList[RunRecord | None](self._run_row)  # None stands for the whole session
        self.setup = RowList[Setting](setting_row, always_marked=False)
        self.detail = Pager()
        self._frame = titled(Vertical(self.detail), "")
        self._forms = Forms(host)
        self._wanted: int | None = run or host.bench.session.state.turn  # 0 is the whole session
        self._in_setup = False

    def compose(self) -> ComposeResult:
        lists = titled(Vertical(self.runs), "Runs"), titled(Vertical(self.setup), "Set-up · enter edits")
        yield Horizontal(Vertical(*lists, id="lists"), self._frame, classes="split")
        yield KeyHints()

    def concerns(self, signal: object) -> bool:
        return concerns_routing(signal)

    def on_descendant_focus(self) -> None:
        if not self.detail.has_focus:
            self._in_setup = self.setup.has_focus
            self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        self.refresh_bindings()
        self.amos.main.actions.start(self._explain)

    def on_row_list_chosen(self) -> None:
        if not (setting := self._setting):
            self.detail.focus()
        elif setting.kind == "local":
            self._run("routing", "local", "on" if setting.unset else "off")
        elif setting.kind == "hints":
            self._fill_in(self._forms.hints)
        else:
            self._fill_in(partial(getattr(self._forms, setting.kind), setting.name))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in _NEEDS or bool(self._setting and self._setting.kind in _NEEDS[action])

    def action_add_route(self) -> None:
        self._fill_in(self._forms.route)

    def action_add_rule(self) -> None:
        self._fill_in(self._forms.rule)

    def action_cap(self) -> None:
        self._fill_in(self._forms.cap)

    def action_fallbacks(self) -> None:
        if setting := self._setting:
            self._fill_in(partial(self._forms.fallbacks, setting.name))

    def action_force(self) -> None:
        if setting := self._setting:
            forced = self.bench.feature(Routing).settings.route == setting.name
            self._run("routing", "use", AUTO if forced else setting.name)

    def action_shift(self, places: int) -> None:
        rules = self.bench.feature(Routing).settings.rules
        if (setting := self._setting) and 1 <= (place := int(setting.name) + places) <= len(rules):
            self._run("routing", "move", setting.name, str(place))
            self.setup.action_move(places)

    def action_remove(self) -> None:
        if not (setting := self._setting):
            return

        async def confirmed() -> Words:
            text = f"Remove the {setting.kind} {setting.name}?"
            asked = Question(text=text, detail=setting.summary, options=("No", "Yes"), free_text=False)
            if await show(self.amos, QuestionDialog(asked)) != "Yes":
                return None
            return [*_REMOVED_BY[setting.kind], setting.name]

        self._fill_in(confirmed)

    @property
    def _setting(self) -> Setting | None:
        return self.setup.current if self._in_setup else None

    def _run(self, *words: str) -> None:
        self.amos.main.actions.run_command("/" + shlex.join(words))

    def _fill_in(self, form: Callable[[], Awaitable[Words]]) -> None:
        async def work() -> None:
            if words := await form():
                self._run(*words)

        self.amos.main.actions.start(work)

    def _run_row(self, run: RunRecord | None, width: int) -> Line:
        state = self.bench.session.state
        if run:
            return run_row(run, state.run_spend, width)
        left = [("Whole session", "bold"), (f"  {plural(state.spend.calls, 'call')}", "muted")]
        return spread(left, [(state.spend.label, "bold")], width)

    async def reload(self) -> None:
        self.setup.set_items(settings_of(self.bench))
        runs = await self.bench.store.read(read_runs, self.bench.session.id)
        wanted, self._wanted = self._wanted or (self.runs.current and self.runs.current.number), None
        self.runs.set_items(
            [None, *runs], next((n for n, run in enumerate(runs, 1) if run.number == wanted), 0)
        )

    async def _explain(self) -> None:
        subject = self._setting or self.runs.current
        title, layout = await self._describe(subject)
        # The cursor may have moved on meanwhile, and someone who is reading must not lose their place.
        if subject is (self._setting or self.runs.current) and not self.detail.has_focus:
            titled(self._frame, title)
            self.detail.show_lines(layout)

    async def _describe(self, subject: Setting | RunRecord | None) -> tuple[str, Layout]:
        bench = self.bench
        if isinstance(subject, Setting):
            named = subject.kind in ("route", "rule", "helper")
            title = f"{subject.kind} {subject.name}" if named else subject.name
            return title.capitalize(), partial(fact_lines, subject.facts)
        if subject is None:
            entries = await bench.store.read(read_ledger, bench.session.id)
            cap_usage = await bench.feature(Limits).account.cap_usage(running=bench.runs.busy)
            return "Spend by purpose", partial(session_lines, entries, cap_usage)
        entries = await bench.store.read(read_ledger, bench.session.id, subject.seq, subject.end_seq)
        try:
            others = comparison(bench.feature(Routing).router(), subject, entries, bench.providers.price)
        except ConfigError:  # no model is set up, and the list of routes says so
            others = []
        return f"Run {subject.number}", partial(run_lines, subject, entries, others)


async def open_view(host: SessionHost, run: int | None) -> None:
    await show(host, RoutingView(host, run))
