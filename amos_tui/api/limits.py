"""The user's caps and loop guards, for one run outside the workbench."""

from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from amos_tui.agent.account import Account, configured_caps
from amos_tui.agent.caller import Caller
from amos_tui.agent.loop_policy import LoopPolicy
from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.agent.watchdog import watched_by
from amos_tui.config.connectors import ConnectorBook
from amos_tui.config.sections.limits import LoopSettings
from amos_tui.config.settings import Settings
from amos_tui.schema.ports import Interaction, Models
from amos_tui.session.journal import Session


class Limits(Hooks):
    """Hooks that enforce one run's caps and loop guards. The workers that the run invokes share them."""

    def __init__(
        self,
        session: Session,
        settings: Settings,
        models: Models,
        connectors: ConnectorBook,
        user: Interaction,
    ) -> None:
        self._account = account = Account(
            session, partial(configured_caps, settings), models.price, connectors.give_price, user
        )
        account.in_operation = True  # so that a transcription counts with its run
        self._guards = settings.get(LoopSettings).model_copy(update={"check": None})
        self.caller = Caller(models)
        self.caller.output_limiters.append(lambda session, intent: account.fit(intent))
        self.caller.gates.append(account.reserve)

    def hooks(self, spec: RunSpec) -> list[Hooks]:
        return [self, LoopPolicy(spec, self._guards, None, None)]

    def around_run(self, session: Session) -> AbstractAsyncContextManager[None]:
        return nullcontext() if session.parent else watched_by(self._account.watch_clock)
