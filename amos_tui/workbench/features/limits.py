"""Caps on calls, tokens, money and time."""

from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from amos_tui.agent.account import Account, Amounts, configured_caps
from amos_tui.agent.spec import Hooks, RunResult, RunSpec
from amos_tui.agent.watchdog import watched_by
from amos_tui.routing.caps import Cap
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.live import Changed
from amos_tui.session.journal import Session
from amos_tui.workbench.feature import Feature, RunRequest


class Limits(Feature, Hooks):
    """Enforces the caps on every model call and run, through the session's `Account`."""

    account: Account  # of the current session

    def caps(self) -> list[Cap]:
        return self.account.caps()

    def timed(self, session: Session) -> AbstractAsyncContextManager[None]:
        """Enforce the caps on time inside the block. A sub-run is under its parent's clock already."""
        return (
            nullcontext()
            if session.parent and session.root.state.running
            else watched_by(self.account.watch_clock)
        )

    async def start(self) -> None:
        await self._open_account()
        self.bench.caller.output_limiters.append(self._fit)
        self.bench.caller.gates.append(self._reserve)
        self.bench.channel.subscribe(self._follow)

    async def session_opened(self) -> None:
        if self.account.root is not self.bench.session:
            await self._open_account()

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        spec.hooks.append(self)

    def around_run(self, session: Session) -> AbstractAsyncContextManager[None]:
        return self.timed(session)

    async def after_run(self, session: Session, result: RunResult) -> None:
        state = session.state
        if result.status == "limit" and state.route and state.last_request:
            lowered = state.last_request.target.output_cap
            if (
                lowered
                and lowered != state.route.target.output_cap
                and (state.last_usage.output or 0) >= lowered
            ):
                text = f"That reply was held to {lowered:,} tokens, to stay under your cap. See /spend."
                await session.append(Noticed(text=text, level="warning"))

    async def _open_account(self) -> None:
        bench, launch = self.bench, self.bench.launch
        self.account = Account(
            bench.session,
            partial(configured_caps, bench.settings),
            bench.providers.price,
            bench.connectors.give_price,
            bench.interaction,
        )
        options: Amounts = {("run", "cost"): launch.max_cost, ("run", "seconds"): launch.max_seconds}
        self.account.chosen = {key: amount for key, amount in options.items() if amount}
        if bench.session.state.seq:
            await self.account.load()

    async def _fit(self, session: Session, intent: RequestSent) -> RequestSent:
        if any(cap.kind == "cost" for cap in self.caps()):
            await self.bench.providers.load_prices(intent.target)
        return await self.account.fit(intent)

    async def _reserve(self, session: Session, sent: RequestSent) -> None:
        await self.account.reserve(session, sent)

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Changed) and signal.topic == "busy":
            self.account.in_operation = self.bench.runs.busy
            self.account.begin_operation()
