"""What a host program adds to the agent, as one more feature of its workbench."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress

from amos_tui.agent.schema_check import check_schema
from amos_tui.agent.spec import RunSpec
from amos_tui.api.tools import Tool
from amos_tui.context.prefix import Instruction
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.tools import tool as core
from amos_tui.tools.custom.functions import check_name
from amos_tui.tools.toolbox import LOADER
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature, RunRequest

# By whether the host takes approvals, and questions. With neither, the line for a script holds.
_PRESENCE = {
    (True, True): "The user can approve a call, and answer a question.",
    (True, False): "A call that needs approval is put to the user. Nobody can answer a question.",
    (False, True): "The user can answer a question. Nobody can approve a call.",
}


class HostProgram(Feature):
    """Offers the host's tools and instructions, and tells the model what the host will answer."""

    def __init__(
        self, bench: Workbench, tools: Sequence[Tool], instructions: str, *, approves: bool, answers: bool
    ) -> None:
        super().__init__(bench)
        self._tools = [tool.for_core() for tool in tools]
        self._instructions, self._presence = instructions.strip(), _PRESENCE.get((approves, answers))

    async def start(self) -> None:
        bench = self.bench
        with suppress(ConfigError):  # loads the price list here, or the first run would block on it
            await asyncio.to_thread(lambda: bench.providers.cache_prices(bench.connectors.active()))

    def tools(self) -> Iterable[core.Tool]:
        return self._tools

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if self._instructions:
            spec.instructions.append(Instruction(name="instructions", text=self._instructions))
        if presence := self._presence:
            usual = spec.situation
            spec.situation = lambda: usual() | {"user": presence}


def check_tools(tools: Sequence[Tool]) -> None:
    """Raise UsageError for a tool that a provider would refuse, or that another would hide."""
    taken = {LOADER}
    for tool in tools:
        if not isinstance(tool, Tool):
            raise UsageError(f"{tool!r} is not a Tool. Tool.of(function) makes one.")
        try:
            check_name(tool.name)
            check_schema(tool.parameters)
        except (ValueError, UsageError) as error:
            raise UsageError(f"The tool {tool.name}: {error}") from None
        if tool.name in taken:
            raise UsageError(f"The name {tool.name} is taken by another tool.")
        taken.add(tool.name)
