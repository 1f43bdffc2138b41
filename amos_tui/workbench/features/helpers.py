"""Helpers: other models, for small jobs with a checked answer. Setting one up never causes a call."""

from contextlib import nullcontext

from msgspec.structs import replace

from amos_tui.agent.helper_call import HelperCall
from amos_tui.config.sections.helpers import Helper, HelperSettings, Role
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.models import Target
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.features.limits import Limits

USUAL_OUTPUT_TOKENS = 4096


class Helpers(Feature):
    """Finds and calls the model that is set for each helper role."""

    def __init__(self, bench: Workbench, limits: Limits) -> None:
        super().__init__(bench)
        self._limits = limits

    def chosen(self, role: Role) -> Helper | None:
        helper: Helper | None = getattr(self.bench.settings.get(HelperSettings), role)
        return helper

    def target(self, role: Role) -> Target | None:
        """The role's model, or None if it has none."""
        if not (helper := self.chosen(role)):
            return None
        target = self.bench.connectors.target(helper.connector, helper.model, helper.effort)
        return replace(target, output_cap=helper.max_output_tokens)

    async def ask(
        self,
        role: Role,
        instructions: str,
        text: str,
        schema: Json,
        *,
        session: Session | None = None,
        or_main: bool = False,
        max_tokens: int | None = None,
    ) -> Json:
        """Ask the role's model, and return its answer, which matches `schema`.

        With `or_main`, the run's own model stands in for an unset role. A cap that the user gave the role
        outranks `max_tokens`. Every failure is an AmosError.
        """
        session = session or self.bench.session
        target = self.target(role)
        if target is None and or_main:
            route = session.state.route if session.state.running else None
            target = replace((route or self.bench.spec().route).target, output_cap=None)
        if target is None:
            raise ConfigError(f"No {role} is set. Choose one with /helpers set {role} CONNECTOR MODEL.")
        cap = target.output_cap or max_tokens or min(USUAL_OUTPUT_TOKENS, target.window // 4)
        call = HelperCall(
            caller=self.bench.caller,
            session=session,
            role=role,
            target=replace(target, output_cap=cap),
            instructions=instructions,
            schema=schema,
        )
        async with nullcontext() if session.state.running else self._limits.timed(session):
            answer: Json = await call.ask(text)
        return answer
