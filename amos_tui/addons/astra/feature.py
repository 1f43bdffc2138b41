"""Astra's stored chain and live response. Neither touches the conversation."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.config.vendors import family_of
from amos_tui.evidence.capture import capture
from amos_tui.routing.decide import require_local
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.astra import AstraAnswered, Link
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Route, Target
from amos_tui.schema.values import Json
from amos_tui.store import events
from amos_tui.workbench.feature import Feature, RunRequest
from amos_tui.workbench.features.connections import MODEL

if TYPE_CHECKING:
    from amos_tui.addons.astra.exchange import Exchange

ASTRA = "gpt-6-astra"
_HOW_TO_STEER = (
    "/astra steer TEXT redirects this response. A plain prompt waits, and goes to the conversation."
)


def is_astra(target: Target) -> bool:
    return target.api == "responses" and "steering" in family_of(target.vendor, target.model).features


class Astra(Feature):
    """The feature behind /astra: it checks the target, runs exchanges and finds the stored chain."""

    live: "Exchange | None" = None
    _forgotten_up_to = 0  # the session's seq at the last change of model; older chains are ignored

    async def start(self) -> None:
        self.bench.channel.subscribe(self._follow)

    async def session_opened(self) -> None:
        self._forgotten_up_to = 0

    def hidden_commands(self) -> list[str]:
        with suppress(ConfigError):
            if is_astra(self.bench.connectors.active()):
                return []
        return ["astra"]

    def openai(self) -> Target:
        """The active target. Raises ConfigError unless it is OpenAI on the Responses API."""
        target = self.bench.connectors.active()
        if (target.vendor, target.api) != ("openai", "responses"):
            raise ConfigError(
                "That needs an OpenAI connector on the Responses API. Switch with /vendor openai."
            )
        return target

    def target(self) -> Target:
        """The active target. Raises ConfigError unless its model is Astra."""
        if not is_astra(target := self.openai()):
            raise ConfigError(f"That needs Astra, and {target.model} is in use. Switch with /astra use.")
        return target

    async def chain(self) -> Link | None:
        """The latest link of the stored chain, if it can still be continued.

        It is read from the log, so that a script can continue it with -c.
        """
        for logged in await self.bench.store.read(events.latest, self.bench.session.id, (AstraAnswered,), 1):
            assert isinstance(logged.event, AstraAnswered)
            link = logged.event.chain
            if (
                link
                and logged.seq > self._forgotten_up_to
                and link.owner == self.bench.connectors.active().owner
            ):
                return link
        return None

    async def exchange(
        self, form: str, prompt: str, work: "Callable[[Exchange, str], Awaitable[None]]"
    ) -> "Exchange | None":
        """Run `work` on a new exchange as the session's one operation, and keep what was said as evidence.

        Returns None if it was stopped before it began.
        """
        from amos_tui.addons.astra.exchange import Exchange

        bench, made = self.bench, list[Exchange]()

        async def run() -> bool:
            self.target()
            spec = await bench.prepare_run(RunRequest(prompt=Prompt(text=prompt)))
            target, chain = self.target(), await self.chain()
            transport = await bench.providers.transport(target)
            made.append(
                exchange := Exchange(
                    bench.session, replace(spec, route=Route(target=target)), target, transport
                )
            )
            self.live = exchange if form == "live" else None
            if self.live and bench.launch.interactive:
                bench.channel.publish(Announcement(text=_HOW_TO_STEER))
            try:
                async with AsyncExitStack() as held:
                    for hooks in spec.hooks:
                        await held.enter_async_context(hooks.around_run(bench.session))
                    await work(exchange, bench.session.clean_text(prompt))
            finally:
                self.live = None
                if exchange.text or exchange.link:
                    await self._keep(form, prompt, exchange.text, exchange.link or chain)
            return True

        if not await bench.runs.operate(f"/astra {form}", run) and made:
            made[0].notes.append("Stopped before the end.")
        return next(iter(made), None)

    async def alert(self, alert_id: str) -> Json:
        target = self.openai()
        require_local(target, self.bench.settings.get(RoutingSettings))
        transport = await self.bench.providers.transport(target)
        from amos_tui.addons.astra.safety import fetch_alert
        from amos_tui.providers.openai_sdk import OpenAITransport

        assert isinstance(transport, OpenAITransport)
        return await fetch_alert(transport, target, alert_id)

    async def _keep(self, form: str, prompt: str, answer: str, chain: Link | None) -> None:
        kept = capture(self.bench.session, "astra", prompt, f"{prompt}\n\n{answer}")
        event = AstraAnswered(form=form, prompt=kept.record.summary, evidence=kept.record.number, chain=chain)
        await self.bench.session.append(event, captures=[kept])

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Changed) and signal.topic == MODEL:
            self._forgotten_up_to = self.bench.session.state.seq
