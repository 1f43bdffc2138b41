"""Resuming a session on its own model, whatever has been chosen elsewhere since."""

from contextlib import suppress

from amos_tui.config.connectors import LAUNCH
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.conversation import RunStarted
from amos_tui.schema.events.model_choice import ModelChosen
from amos_tui.schema.live import Announcement, Changed
from amos_tui.session.queries import latest_events
from amos_tui.workbench.feature import Feature

MOST_RUNS = 50  # that are looked through for one which no rule sent elsewhere


class OwnModel(Feature):
    """Chooses the model that an opened session last used, unless the launch names one."""

    async def session_opened(self) -> None:
        bench, launch, connectors = self.bench, self.bench.launch, self.bench.connectors
        if launch.model or launch.connector or launch.base_url or not (own := await self._last_used()):
            return
        with suppress(ConfigError):
            now = connectors.active()
            if (now.connector, now.model, now.effort) == (own.connector, own.model, own.effort):
                return
        try:
            if own.connector == LAUNCH or own.connector not in connectors.all():
                raise ConfigError("its connector is not set up here")
            connectors.target(own.connector, own.model, own.effort)
        except ConfigError as error:
            text = f"This session was on {own.model}, but {str(error).rstrip('.')}. It goes on with your usual model."
            bench.channel.publish(Announcement(text=text, level="warning"))
            return
        connectors.chosen_connector, connectors.chosen_model = own.connector, own.model
        connectors.chosen_effort = own.effort or ""
        bench.channel.publish(
            Announcement(text=f"This session stays on its own model, {own.model}. /model changes it.")
        )
        bench.channel.publish(Changed(topic="model"))

    async def _last_used(self) -> ModelChosen | None:
        session = self.bench.session
        kinds = (ModelChosen, RunStarted)
        for logged in reversed(
            await latest_events(session.store, session.id, kinds, MOST_RUNS) if session.state.seq else []
        ):
            match logged.event:
                case ModelChosen() as chosen:
                    return chosen
                case RunStarted(route=route, runner="amos") if route and route.name == "default":
                    target = route.target
                    return ModelChosen(connector=target.connector, model=target.model, effort=target.effort)
        return None
