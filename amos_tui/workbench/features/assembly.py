"""Selective assembly, when it is switched on."""

from amos_tui.agent.spec import RunSpec
from amos_tui.config.sections.context import AssemblySettings
from amos_tui.context.assembly import Assembly, assemble, whiteboard_block
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature, RunRequest
from amos_tui.workbench.features.memory import Memory


class Assembler(Feature):
    """Sends the selected whiteboard entries as a state message, in place of the whole whiteboard."""

    def __init__(self, bench: Workbench, memory: Memory) -> None:
        super().__init__(bench)
        self._memory = memory

    def current(self) -> Assembly | None:
        limits = self.bench.settings.get(AssemblySettings)
        if not limits.enabled:
            return None
        entries = self._memory.entries("whiteboard") if limits.select_whiteboard else []
        return assemble([*map(whiteboard_block, entries)], limits)

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        limits = self.bench.settings.get(AssemblySettings)
        spec.state_messages["data"] = lambda _: assembly.view if (assembly := self.current()) else ""
        if limits.enabled and limits.select_whiteboard:
            spec.state_messages["whiteboard"] = lambda _: ""
