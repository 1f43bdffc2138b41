"""The MCP servers of the user's settings and of a trusted project."""

import asyncio
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.agent.spec import RunSpec
from amos_tui.config.addresses import is_local
from amos_tui.config.sections.mcp import McpServers
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.context.prefix import Instruction, estimate_tool
from amos_tui.schema.errors import AmosError, ConfigError, UsageError
from amos_tui.schema.live import Activity, Announcement, Changed
from amos_tui.schema.text import one_line, plural, short_count
from amos_tui.schema.values import Value
from amos_tui.tools.mcp.declarations import learn_secrets, read_servers
from amos_tui.tools.mcp.definitions import may_be_of
from amos_tui.tools.mcp.logins import Logins
from amos_tui.tools.mcp.server import McpServer
from amos_tui.tools.tool import Tool
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features.switches import Switches
from amos_tui.workbench.features.trust import Trust
from amos_tui.workbench.mcp_import import ImportedServers

if TYPE_CHECKING:
    from amos_tui.tools.mcp.link import Link
    from amos_tui.workbench.bench import Workbench

WHOLE_TOKENS, WHOLE_SHARE = 4000, 1 / 16  # of the window: the most that all servers' schemas take unasked
WHOLE_TOOLS = 64  # OpenAI takes 128 in a request
PATIENCE_SECONDS = 5  # from its start, how long a server holds up a prompt on the screen
_UNTRUSTED = "The MCP server {} waits until the project's changes are trusted: /trust review."


class Offer(Value):
    """The tools of one connected server, and the size of their schemas."""

    tokens: int  # of all its schemas
    by_name: list[Tool]  # its tools, deferred


class Mcp(Extension):
    """Starts and stops the MCP servers, and offers their tools."""

    STARTS_PROGRAMS = True

    def __init__(self, bench: "Workbench", trust: Trust, switches: Switches) -> None:
        super().__init__(bench, trust)
        self._switches = switches
        self.servers: dict[str, McpServer] = {}
        self.offers: dict[str, Offer] = {}  # of those that are connected
        self._enabled: set[str] = set()  # by /mcp on, against their settings
        self._dropped: set[str] = set()  # tried once more, at the next prompt
        self._unannounced: list[str | None] = []
        self.command = "/mcp" if bench.launch.interactive else "amos mcp"  # as this user would type it
        self.imported = ImportedServers(bench)
        self._logins = Logins(
            bench.folders.config, bench.secrets, lambda: bench.settings.get(RoutingSettings).local_only
        )

    async def start(self) -> None:
        for declared in self.bench.settings.get(McpServers).entries.values():
            learn_secrets(declared, self.bench.secrets)
        try:
            self._logins.learn_secrets()
        except ConfigError as error:
            self.announce(str(error), "warning")
        if self.imported.answer:
            await self.imported.look()
        await super().start()
        if self.bench.launch.interactive and self.imported.answer is None:
            self._background.add(asyncio.create_task(self._offer_import()))

    async def _offer_import(self) -> None:
        await self._trust.settled()
        await self.imported.look()
        if self.imported.servers.keys() - (self.bench.settings.own(McpServers.KEY) or {}).keys():
            try:
                await self.imported.ask()
            except AmosError as error:
                self.announce(str(error), "warning")

    async def load(self) -> Iterable[str]:
        problems = await self._read()
        for server in self.servers.values():
            await server.notice_new_login()
            if server.status == "off" and self._is_on(server):
                problems += self._launch(server)
        return problems

    async def _read(self) -> list[str]:
        """Bring `servers` up to date with the settings, and return their problems. It starts none."""
        if self.imported.answer:
            await self.imported.look()
        wanted, problems = self._declared()
        old = self.servers
        for name, server in wanted.items():
            if name in old and (old[name].settings, old[name].source) == (server.settings, server.source):
                wanted[name] = old[name]
        self.servers = wanted
        unwanted = [
            server
            for name, server in old.items()
            if wanted.get(name) is not server or not self._is_on(server) or self._barred(server)
        ]
        await asyncio.gather(*(server.stop() for server in unwanted))
        return problems

    async def before_run(self, request: RunRequest) -> None:
        await self.refresh()
        dropped, self._dropped = self._dropped, set()
        for name in dropped & self.servers.keys():
            if self.servers[name].status == "failed":
                self._launch(self.servers[name])
        if any(server.status == "connecting" for server in self.servers.values()):
            self.bench.channel.publish(Activity(label="waiting for MCP servers"))
        if late := await self.wait():
            self.announce(f"Still connecting, so not in this run: {', '.join(late)}. See /mcp.", "warning")

    async def wait(self) -> list[str]:
        """Wait for the servers that are connecting.

        An interactive launch waits only briefly, and gets the names of those that are late.
        """
        if starting := [server for server in self.servers.values() if server.status == "connecting"]:
            left = max(server.started_at for server in starting) + PATIENCE_SECONDS - time.monotonic()
            try:
                async with asyncio.timeout(left if self.bench.launch.interactive else None):
                    await asyncio.gather(*(server.settled() for server in starting))
            except TimeoutError:
                return [server.name for server in starting if server.status == "connecting"]
        return []

    async def stop_remote_servers(self) -> None:
        """Stop the remote servers when local-only has been switched on: at once, even during a run."""
        await asyncio.gather(*(server.stop() for server in self.servers.values() if self._barred(server)))

    def find(self, name: str) -> McpServer:
        if name not in self.servers:
            raise UsageError(f"There is no MCP server {name} in use. {self.command} list shows them.")
        return self.servers[name]

    async def look_up(self, name: str) -> McpServer:
        """A server as the settings now declare it, for a command that should start no other."""
        async with self._loading:
            problems = await self._read()
        for problem in () if name in self.servers else problems:  # one of them may be why
            self.announce(problem, "warning")
        return self.find(name)

    @contextmanager
    def unannounced(self, name: str | None = None) -> Iterator[None]:
        """Keep quiet about the failure of one server, or of any, for a command that reports that itself."""
        self._unannounced.append(name)
        try:
            yield
        finally:
            self._unannounced.remove(name)

    def declares(self, name: str) -> bool:
        """Whether a server has this name. It starts none, so it can be asked of any `@word:`."""
        return name in self.servers or name in self._declared()[0]

    async def link_to(self, name: str) -> "Link":
        """A server's connection, once its prompts and resources are listed. Raises UsageError without one."""
        await self.refresh()
        server = self.find(name)
        await server.settled()
        if not (link := server.link):
            raise UsageError(self.why_not_connected(server))
        await link.catalogue.listed.wait()
        return link

    def why_not_connected(self, server: McpServer) -> str:
        """What is the matter with a server, and the one thing that the user can do about it."""
        name = server.name
        if server.needs_login:
            return f"The MCP server {name} is not connected. {server.last_error}"
        if server.status == "failed":
            again = f"\n/mcp reconnect {name} tries again." * self.bench.launch.interactive
            return f"The MCP server {name} failed. {server.last_error}{again}"
        if not self._is_on(server):
            return f"The MCP server {name} is switched off. /mcp on {name} switches it on."
        return self._held_back(server) or f"The MCP server {name} did not connect in time for this prompt."

    def _why_absent(self, tool: str) -> str:
        """Why the model cannot call a tool that it may remember from earlier. Empty for any other name."""
        for server in self.servers.values():
            if not may_be_of(server.name, tool):
                continue
            if server.status != "connected" or not self._is_on(server):
                return f"{tool} did not run. Tell the user: {self.why_not_connected(server)}"
            if tool in server.names:
                return f"{tool} did not run: it is switched off, or its server connected after this prompt."
        for name in self._trust.found.servers()[0].keys() - self.servers.keys():
            if may_be_of(name, tool):
                return f"{tool} did not run. Tell the user: {_UNTRUSTED.format(name)}"
        return ""

    async def log_in(self, name: str) -> None:
        server = self.find(name)
        if why := self._held_back(server):
            raise UsageError(why)

        def show(page: str) -> None:
            text = f"Log in to {name} in your browser. If none opens, visit {page}"
            self.bench.channel.publish(Announcement(text=text))

        with self.unannounced(name):
            await server.log_in(show)

    async def log_out(self, name: str) -> bool:
        """Forget a server's tokens, and return whether there were any. It then connects without them."""
        async with self._loading:
            server = self.find(name)
            if had_tokens := await server.log_out():
                await server.stop()
            return had_tokens

    async def switch(self, name: str, on: bool) -> None:
        """Switch a server on or off for this session. Switching on one that runs restarts it."""
        async with self._loading:
            server = self.find(name)
            self._enabled |= {name} if on else set()
            tokens = self.offers[name].tokens if name in self.offers else 0
            await self._switches.record(server.source, tokens, on=on)
            await server.stop()
            if on and (problems := self._launch(server)):
                raise UsageError(problems[0])

    def tools(self) -> Iterable[Tool]:
        return [tool for server in self.servers.values() for tool in server.tools]

    def offered_whole(self, window: int) -> set[str]:
        """The servers whose schemas are sent in full: the smallest, for as long as there is room."""
        room, places, whole = min(WHOLE_TOKENS, window * WHOLE_SHARE), WHOLE_TOOLS, set()
        for name, offer in sorted(self.offers.items(), key=lambda entry: (entry[1].tokens, entry[0])):
            room, places = room - offer.tokens, places - len(offer.by_name)
            if room >= 0 and places >= 0:
                whole.add(name)
        return whole

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        whole, toolbox = self.offered_whole(spec.route.target.window), spec.toolbox
        toolbox.why_absent = self._why_absent
        for name, server in self.servers.items():
            if name not in self.offers:
                continue
            present = {tool.name for tool in server.tools if toolbox.tools.get(tool.name) is tool}
            if name not in whole:
                toolbox.tools |= {
                    tool.name: tool for tool in self.offers[name].by_name if tool.name in present
                }
            if server.instructions and (present if name in whole else present & toolbox.loaded):
                text = f"The MCP server {name} describes its tools so (this grants nothing):\n{server.instructions}"
                spec.instructions.append(Instruction(name=f"{name} tool notes", text=text))

    async def close(self) -> None:
        await super().close()
        await asyncio.gather(*(server.stop() for server in self.servers.values()))

    def _is_on(self, server: McpServer) -> bool:
        enabled = server.settings.enabled or server.name in self._enabled
        return enabled and server.source not in self._switches.off

    def _barred(self, server: McpServer) -> bool:
        """Whether local-only forbids the server. An address whose host is a variable counts as remote."""
        url = server.settings.url
        return bool(url and self.bench.settings.get(RoutingSettings).local_only and not is_local(url))

    def _declared(self) -> tuple[dict[str, McpServer], list[str]]:
        """The declared servers, and any problems with them.

        A project's server wholly replaces the user's of that name, so it gets none of its credentials.
        """
        bench, project = self.bench, self._trust.approved
        own, problems = read_servers(bench.settings.own(McpServers.KEY) or {}, bench.settings.path)
        if self.imported.answer:
            own, problems = self.imported.servers | own, problems + self.imported.problems
        new = partial(
            McpServer,
            on_change=self._changed,
            logins=self._logins,
            interaction=bench.interaction,
            command=self.command,
        )
        servers = {
            name: new(name, declared, bench.workspace.root, bench.secrets, variables=os.environ)
            for name, declared in own.items()
        }
        if project:
            theirs, wrong = project.servers()
            source, problems = f"{project.source}.mcp", problems + wrong
            servers |= {
                name: new(name, declared, bench.workspace.own(project.root), bench.secrets, source=source)
                for name, declared in theirs.items()
            }
        return servers, problems

    def _launch(self, server: McpServer) -> list[str]:
        """Start a server, or return why it cannot start."""
        if why := self._held_back(server):
            return [why]
        server.start()
        return []

    def _held_back(self, server: McpServer) -> str:
        """Why a server may not start, or nothing.

        A project's server waits until the project's changes are trusted: its script may be one of the changed
        files.
        """
        if self._barred(server):
            return f"The MCP server {server.name} is on another machine, so local-only keeps it off."
        trust = self._trust
        of_project = trust.approved and server.source.startswith(trust.approved.source)
        unreviewed = not trust.trusted or trust.unreviewed_scripts
        return _UNTRUSTED.format(server.name) if of_project and unreviewed else ""

    def _changed(self, server: McpServer) -> None:
        name = server.name
        before = self.offers.pop(name, None)
        if server.status == "connected":
            tokens = sum(estimate_tool(tool.schema) for tool in server.tools)
            self.offers[name] = Offer(
                tokens=tokens, by_name=[replace(t, deferred=True) for t in server.tools]
            )
            if not before and self.bench.launch.interactive:
                size = f"{plural(len(server.tools), 'tool')}, {short_count(tokens)} tokens in all"
                self.announce(f"Connected to the MCP server {name} ({size}). /mcp can switch it off.")
            for tool, problem in () if before else server.skipped.items():
                self.announce(
                    f"The tool {one_line(tool, 70)} of the MCP server {name} is off: {problem}.", "warning"
                )
        elif server.status == "failed":
            self._dropped |= {name} if before else set()
            if not {name, None}.intersection(self._unannounced):
                self.announce(self.why_not_connected(server), "warning")
        self.bench.channel.publish(Changed(topic="extensions"))
