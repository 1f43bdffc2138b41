"""Routing: each run's model, and the local-only switch."""

from msgspec.structs import replace

from amos_tui.agent.spec import RunSpec
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.routing.decide import Router, require_local
from amos_tui.routing.rules import Facts
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Target
from amos_tui.schema.tokens import IMAGE_TOKENS, estimate_text
from amos_tui.session.journal import Session
from amos_tui.workbench.feature import Feature, RunRequest


class Routing(Feature):
    """Chooses each run's route, and refuses remote calls while local-only is on."""

    @property
    def settings(self) -> RoutingSettings:
        return self.bench.settings.get(RoutingSettings)

    def router(self, main: Target | None = None) -> Router:
        connectors = self.bench.connectors
        return Router(settings=self.settings, main=main or connectors.active(), resolve=connectors.target)

    async def start(self) -> None:
        self.bench.caller.gates.append(self._keep_local)

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        state = self.bench.session.state
        if request.route:
            return
        if state.running and state.route and self.bench.runs.busy:  # a sub-run stays on its parent's route
            spec.route = replace(state.route, source="sticky")
            return
        spec.route = self.router(spec.route.target).decide(self._facts(spec, request.prompt))
        if request.prompt:
            require_local(spec.route.target, self.settings)

    def _facts(self, spec: RunSpec, prompt: Prompt | None) -> Facts:
        sized = any(rule.above_tokens is not None or rule.below_tokens for rule in self.settings.rules)
        spend = self.bench.session.state.spend
        return Facts(
            mode=spec.permissions.mode,
            tokens=self._request_size(spec, prompt or Prompt(text="")) if sized else 0,
            attachments=prompt.attachments if prompt else (),
            cost=spend.cost,
            unpriced=spend.unpriced,
        )

    def _request_size(self, spec: RunSpec, prompt: Prompt) -> int:
        """Estimate the request's tokens before any folding, since folding depends on the route."""
        session = self.bench.session
        window, last = session.state.window, session.state.last_request
        head = last.head_estimate if last else spec.prefix(session).estimate
        attached = (IMAGE_TOKENS if each.image else estimate_text(each.text) for each in prompt.attachments)
        return (
            window.size_of_prefix(head)
            + window.total
            + window.scaled(estimate_text(prompt.text) + sum(attached))
        )

    async def _keep_local(self, session: Session, sent: RequestSent) -> None:
        require_local(sent.target, self.settings)
