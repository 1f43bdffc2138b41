"""Compaction: which strategy is used and when, and each model's learnt token ratio."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal, cast

from amos_tui.agent.spec import Hooks, RunResult, RunSpec
from amos_tui.config.sections.context import ContextSettings, Strategy
from amos_tui.context.budget import Budget
from amos_tui.context.timing import CachePrices, Trigger
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.calls import MAIN, RequestSent
from amos_tui.schema.events.context import CompactionReport, FoldingHeld
from amos_tui.schema.models import Target
from amos_tui.session.journal import Session
from amos_tui.store import events, ratios
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature, RunRequest
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.memory import Memory
from amos_tui.workbench.features.presets import Presets
from amos_tui.workbench.window.strategies import Compaction, Reach

_ENOUGH_TO_LEARN = 500  # estimated tokens


class Context(Feature, Hooks):
    """Chooses and runs the compaction strategy, and saves each model's token ratio."""

    _ratios: dict[str, float]
    _held_at_turn = -1

    def __init__(self, bench: Workbench, presets: Presets, helpers: Helpers, memory: Memory) -> None:
        super().__init__(bench)
        self._presets = presets
        self._helpers = helpers
        self._memory = memory

    async def start(self) -> None:
        self._ratios = await self.bench.store.read(ratios.known)
        self.bench.caller.gates.append(self._guard_native_history)

    async def session_opened(self) -> None:
        held = await self.bench.store.read(events.latest, self.bench.session.id, (FoldingHeld,), 1)
        self._held_at_turn = cast(FoldingHeld, held[0].event).turn if held else -1

    @property
    def strategy(self) -> Strategy:
        """The strategy in force.

        Only `context-compaction` can carry on from history that the provider has condensed.
        """
        if self.bench.session.state.window.native_owner:
            return "context-compaction"
        preset, settings = self._presets.strategy, self.bench.settings
        if preset and not settings.is_set("context.strategy"):
            return cast(Strategy, preset)
        return settings.get(ContextSettings).strategy

    async def before_run(self, request: RunRequest) -> None:
        """Refuse a model that cannot read the provider-condensed history.

        The gate would refuse too, but only after the prompt had left the composer.
        """
        if self.bench.session.state.window.native_owner:
            _require_owner(self.bench.session, self.bench.spec(request).route.target)

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        spec.compactor, spec.token_ratios = self._compact, self._ratios
        spec.hooks.append(self)
        if self.strategy == "context-compaction" and not self.bench.settings.get(ContextSettings).automatic:
            spec.folding = "manual"
        elif self.bench.session.state.turn <= self._held_at_turn:
            spec.folding = "late"
        elif self.strategy != "algorithmic":
            spec.folding = "needed"
        spec.cache_prices = partial(self._cache_prices, spec)

    def _cache_prices(self, spec: RunSpec) -> CachePrices:
        """The usual ones stand in until the price list is loaded, which is by the end of the first call."""
        providers, target = self.bench.providers, spec.route.target
        known = providers.has_prices(target) or self.bench.session.state.spend.calls
        prices = providers.cache_prices(target) if known else None
        return CachePrices(cached=prices[0], fresh=prices[1]) if prices else CachePrices()

    async def after_run(self, session: Session, result: RunResult) -> None:
        window = session.state.window
        known = self._ratios.get(window.model, 0)
        if window.learnt_estimate >= _ENOUGH_TO_LEARN and abs(window.ratio - known) > 0.01:
            self._ratios[window.model] = window.ratio
            await session.store.write(ratios.save, window.model, window.ratio)

    async def hold_folding(self) -> None:
        """Until the next turn, fold only if a request would not fit."""
        session = self.bench.session
        self._held_at_turn = session.state.turn
        await session.append(FoldingHeld(turn=session.state.turn))

    def compaction(self) -> Compaction:
        """The compaction that /context compact would run."""
        return self._compaction(self.bench.session, self.bench.spec(), "manual", self.strategy)

    async def compact_now(self, reach: Reach = "all") -> CompactionReport | None:
        """Compact as the user asked, and return the report. None if it was stopped."""
        return await self._operate("a compaction", lambda: self.compaction().run(reach))

    async def summarise_now(self, focus: str) -> CompactionReport | None:
        """Have a model summarise the older turns with this focus, whatever the strategy. None if it was stopped."""
        self.refuse_if_native("summarise it")
        compaction = self._compaction(self.bench.session, self.bench.spec(), "manual", "structured-summary")
        compaction.focus = focus
        return await self._operate("a compaction", compaction.run)

    async def roll_over(self, kept_turns: int) -> CompactionReport | None:
        self.refuse_if_native("roll over")
        bench = self.bench
        return await self._operate(
            "a rollover",
            lambda: self._compaction(bench.session, bench.spec(), "manual", "rollover").roll_over(kept_turns),
        )

    def refuse_if_native(self, to: str) -> None:
        if self.bench.session.state.window.native_owner:
            raise _sealed(to)

    def _compaction(
        self, session: Session, spec: RunSpec, trigger: Trigger, strategy: Strategy | Literal["rollover"]
    ) -> Compaction:
        settings = self.bench.settings.get(ContextSettings)
        return Compaction(settings, self._helpers, self._memory, session, spec, trigger, strategy)

    async def _operate(
        self, name: str, work: Callable[[], Awaitable[CompactionReport]]
    ) -> CompactionReport | None:
        async def after_hooks() -> CompactionReport:
            for hooks in self.bench.spec().hooks:
                await hooks.before_compaction(self.bench.session)
            return await work()

        return await self.bench.runs.operate(name, after_hooks)

    async def _compact(self, session: Session, spec: RunSpec, budget: Budget, trigger: Trigger) -> None:
        """Compact during a run.

        A sub-run is one long turn, which a provider cannot condense, so it is folded algorithmically instead.
        """
        strategy = (
            "algorithmic" if session.parent and self.strategy == "context-compaction" else self.strategy
        )
        if spec.folding != "manual":
            await self._compaction(session, spec, trigger, strategy).run()

    async def _guard_native_history(self, session: Session, sent: RequestSent) -> None:
        if sent.purpose == MAIN:
            _require_owner(session, sent.target)


def _require_owner(session: Session, target: Target) -> None:
    if session.state.window.native_owner not in (None, target.owner):
        raise _sealed(f"use {target.model} on {target.connector}")


def _sealed(to: str) -> UsageError:
    return UsageError(
        f"Cannot {to}: a provider has condensed this history into a form that only the same model can read. "
        "/uncompact brings the history back, and /session new starts afresh."
    )
