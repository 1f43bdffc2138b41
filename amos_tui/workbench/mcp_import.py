"""Whether to use the MCP servers of Claude Code and Codex: one question, whose answer is a setting."""

import asyncio
from typing import TYPE_CHECKING

from amos_tui.config.sections.mcp import McpImport, ServerSettings
from amos_tui.project.places import repository_root
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line
from amos_tui.tools.mcp.declarations import learn_secrets
from amos_tui.tools.mcp.other_tools import Found, find_servers

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

USE, LEAVE = "Use them", "Leave them"
_SETTING = f"{McpImport.KEY}.enabled"


class ImportedServers:
    """The servers in those programs' user settings, and the user's answer about them."""

    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self.found: list[Found] = []

    @property
    def answer(self) -> bool | None:
        """It comes from the user's own file alone, so no project can give it."""
        given = self._bench.settings.own(_SETTING)
        return given if isinstance(given, bool) else None

    @property
    def servers(self) -> dict[str, ServerSettings]:
        return {name: server for found in self.found for name, server in found.servers.items()}

    @property
    def problems(self) -> list[str]:
        return [problem for found in self.found for problem in found.problems]

    async def look(self) -> None:
        """Read the files again, and learn their secrets.

        A launch with a home of its own, such as the tour, leaves the user's set-up alone.
        """
        bench, root = self._bench, self._bench.workspace.project
        if bench.launch.home:
            return
        before = self.found
        self.found = await asyncio.to_thread(lambda: find_servers(repository_root(root) or root))
        for found in self.found if self.found != before else ():
            for server in found.servers.values():
                learn_secrets(server, bench.secrets)

    async def ask(self) -> None:
        """Ask, and save the answer. A dismissed question saves nothing."""
        lines = []
        for found in (found for found in self.found if found.servers):
            lines.append(f"{found.path}:")
            for name, server in found.servers.items():
                runs = self._bench.secrets.mask(server.url or " ".join([server.command or "", *server.args]))
                lines.append(f"  {one_line(name, 60)}: {one_line(runs, 200)}")
        lines.append("\nThey are read in place, so later changes there count too. /mcp import asks again.")
        question = Question(
            text="Use the MCP servers that you set up for Claude Code or Codex?",
            detail="\n".join(lines),
            options=(LEAVE, USE),
            free_text=False,
            headless_hint="Add --yes.",
        )
        if answer := await self._bench.interaction.ask(question):
            self.save(answer == USE)

    def save(self, use: bool) -> None:
        self._bench.save_settings({_SETTING: use})
