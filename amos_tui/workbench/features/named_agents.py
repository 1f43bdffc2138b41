"""The named agents that `delegate` can choose. Their files run nothing, so they need no trust."""

import asyncio
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from amos_tui.agent.spec import RunResult
from amos_tui.project.agents import SHIPPED, NamedAgent, agent_folders, find_agents
from amos_tui.project.unchanged import WhileUnchanged
from amos_tui.schema.errors import BadCallError
from amos_tui.schema.text import one_line, plural
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features.trust import Trust

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

# What models have learnt to ask other agents for.
_PLAIN = ("", "general-purpose", "general", "default", "worker")
_OTHER_NAMES = {"explore": "explorer", "plan": "explorer", "review": "reviewer", "code-reviewer": "reviewer"}


class NamedAgents(Extension):
    """Finds the shipped agents, the user's and the project's."""

    def __init__(self, bench: "Workbench", trust: Trust) -> None:
        super().__init__(bench, trust)
        self.agents: dict[str, NamedAgent] = {}
        self._known = WhileUnchanged[NamedAgent | None]()

    @property
    def own(self) -> list[str]:
        """The names of those that AMOS does not ship."""
        return [name for name, agent in self.agents.items() if agent.path.parent != SHIPPED]

    @cached_property
    def _places(self) -> dict[Path, Path | None]:
        return agent_folders(self.bench.workspace.root, self.bench.folders.config)

    async def before_run(self, request: RunRequest) -> None:
        """Nothing: an agent is read again when it is chosen, so a prompt need not wait for them."""

    async def after_turn(self, result: RunResult) -> None:
        if self.bench.launch.interactive:
            await self.refresh_if_changed()

    async def load(self) -> Iterable[str]:
        before = self.own
        self.agents, problems = await asyncio.to_thread(
            find_agents, self.bench.workspace, self._places, self._known
        )
        if self.bench.launch.interactive and (new := [name for name in self.own if name not in before]):
            self.announce(
                f"Found {plural(len(new), 'agent')}: {one_line(', '.join(new), 160)}. See /subagents."
            )
        return problems

    async def chosen(self, name: str) -> NamedAgent | None:
        """The agent that a model means, as its file is now. None is a sub-agent with no definition."""
        if name := name.strip().lower():
            await self.refresh()
        agent = self.agents.get(name) or self.agents.get(_OTHER_NAMES.get(name, ""))
        if not agent and name not in _PLAIN:
            known = one_line(", ".join(self.agents), 1000)
            raise BadCallError(f"There is no agent {name!r}. Leave `agent` out, or choose from: {known}.")
        return agent
