"""Presets: defaults for a kind of work. They yield to every explicit setting."""

from amos_tui.agent.spec import RunSpec
from amos_tui.config.sections.general import General
from amos_tui.schema.values import Value
from amos_tui.workbench.feature import Feature, RunRequest


class Preset(Value):
    """The defaults that one preset gives."""

    strategy: str
    max_steps: int


PRESETS = {
    "research": Preset(strategy="observation-masking", max_steps=12),
    "workflow": Preset(strategy="algorithmic", max_steps=8),
}


class Presets(Feature):
    """Applies the launch's preset, or else the one that was saved when the session opened."""

    active: str | None = None  # fixed when a session opens, so that a saved choice leaves the live one alone

    @property
    def saved(self) -> str | None:
        return self.bench.settings.get(General).preset

    @property
    def strategy(self) -> str | None:
        return PRESETS[self.active].strategy if self.active else None

    async def session_opened(self) -> None:
        self.active = self.bench.launch.preset or self.saved

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if self.active and not (self.bench.launch.max_turns or self.bench.settings.is_set("max_steps")):
            spec.max_steps = PRESETS[self.active].max_steps
