"""One MCP server: its status, and its tools as ours.

async with McpServer("docs", ServerSettings(url=…), workspace.root, secrets) as server:
    toolbox = Toolbox(server.tools)
"""

import asyncio
import importlib
import shlex
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from msgspec.structs import replace

from amos_tui.config.sections.mcp import ServerSettings
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.effects import Effect
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.live import ToolOutput
from amos_tui.schema.ports import Interaction
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.tools.mcp.declarations import learn_secrets, resolved
from amos_tui.tools.mcp.definitions import offered_name, portable
from amos_tui.tools.mcp.logins import Logins
from amos_tui.tools.mcp.tether import CANNOT_START
from amos_tui.tools.outside import call_summary, permission_to_run
from amos_tui.tools.tool import Action, Tool, ToolContext, ToolResult

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge

    from amos_tui.tools.mcp.link import Link

LOG_BYTES = 8000
MAX_DESCRIPTION = 2000


class McpServer:
    """Starts and stops one MCP server, and offers its tools as `Tool`s."""

    def __init__(
        self,
        name: str,
        settings: ServerSettings,
        folder: Path,
        secrets: Secrets,
        *,
        source: str = "mcp",
        variables: Mapping[str, str] | None = None,
        on_change: Callable[["McpServer"], None] = lambda server: None,
        logins: Logins | None = None,
        interaction: Interaction | None = None,
        command: str = "/mcp",
    ) -> None:
        """Set up the server without starting it.

        `source` scopes the grants of its tools. `variables` fill in `${NAME}`; the default is the environment
        without any model's key. Without `logins` there is no OAuth, and without `interaction` no questions.
        `command` is how the user would begin a command about it.
        """
        self.name, self.settings, self.source = name, settings, f"{source}.{name}"
        self.status: Literal["off", "connecting", "connected", "failed"] = "off"
        self.last_error = ""
        self.needs_login = False  # it can be connected too, if its login ended later
        self._refused_token: str | None = None
        self._login_command = f"{command} login {shlex.quote(name)}"
        self.started_at = 0.0
        self.tools: list[Tool] = []
        self.names: dict[str, str] = {}  # our name for each tool, to the server's own
        self.skipped: dict[str, str] = {}  # a tool, and what is wrong with it
        self.instructions = ""
        self._folder, self._secrets, self._variables, self._on_change = folder, secrets, variables, on_change
        self._logins, self._interaction = logins, interaction
        self._challenge: Challenge | None = None  # from a connection that has ended
        self._log = b""
        self._link: Link | None = None
        self._task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        learn_secrets(settings, secrets)

    async def __aenter__(self) -> Self:
        """Start the server and wait for it. Raises ConfigError if it cannot connect."""
        self.start()
        try:
            await self.settled()
            if self.status != "connected":
                raise ConfigError(f"The MCP server {self.name} failed. {self.last_error}")
        except BaseException:
            await self.stop()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.stop()

    @property
    def log(self) -> str:
        """The end of what it wrote to stderr."""
        return self._secrets.mask_bytes(self._log)[-LOG_BYTES:].decode(errors="replace").strip()

    @property
    def link(self) -> "Link | None":
        """Its connection, while it is connected."""
        return self._link if self.status == "connected" else None

    @property
    def condition(self) -> str:
        """Its status for the user, to whom a connection that no request gets through is not "connected"."""
        if self.needs_login:
            return "needs login"
        return "unreachable" if self.link and self.link.trouble else self.status

    async def notice_new_login(self) -> None:
        """Make use of a login from elsewhere, such as another terminal. If it had failed, it is then off."""
        if self.needs_login and await self._token() not in (None, self._refused_token):
            if self.link:  # each request reads the saved token
                self.link.trouble, self.link.needs_login = "", False
                await self._troubled(self.link)
            else:
                await self.stop()

    async def _token(self) -> str | None:
        from amos_tui.tools.mcp import oauth  # loaded by now, with the link

        return await oauth.access_token(*self._for_oauth())

    async def log_in(self, show: Callable[[str], None]) -> None:
        """Log in with OAuth, in a browser. Raises ConfigError."""
        url, logins = self._for_oauth()
        if "authorization" in map(str.lower, self.settings.headers):
            raise ConfigError(f"{self.name} has an Authorization header. To log in instead, remove that.")
        self.start()  # its refusal says where to log in
        await self.settled()
        challenge = self._link.challenge if self._link else self._challenge
        oauth = await asyncio.to_thread(importlib.import_module, "amos_tui.tools.mcp.oauth")
        await oauth.log_in(url, logins, challenge, self._secrets.bare_environment(), show)

    async def log_out(self) -> bool:
        """Forget its tokens, and return whether there were any."""
        url, logins = self._for_oauth()
        oauth = await asyncio.to_thread(importlib.import_module, "amos_tui.tools.mcp.oauth")
        return bool(await oauth.log_out(url, logins))

    def _for_oauth(self) -> tuple[str, Logins]:
        if not (self.settings.url and self._logins and (url := self._resolved().url)):
            raise ConfigError(f"{self.name} has no url, so it has no login. Give it a key in its env.")
        return url, self._logins

    def _resolved(self) -> ServerSettings:
        return resolved(self.settings, self._variables or self._secrets.child_environment(), self._secrets)

    def start(self) -> None:
        """Connect in the background, unless it is running."""
        if self.status in ("off", "failed"):
            self._log, self.started_at = b"", time.monotonic()
            self._forget_need_of_login()
            self._settled.clear()
            self.status = "connecting"
            self._task = asyncio.create_task(self._run())
            self._on_change(self)

    async def settled(self) -> None:
        """Wait until the server has connected or failed. Its start-up timeout bounds the wait."""
        if self.status == "connecting":
            await self._settled.wait()

    async def stop(self) -> None:
        task, self._task = self._task, None
        self.tools, self.status = [], "off"
        self._forget_need_of_login()
        self._settled.set()
        if task:
            self._link.close() if self._link else task.cancel()
            await to_completion(asyncio.wait([task]))
            self._on_change(self)

    async def _run(self) -> None:
        try:
            settings = self._resolved()
        except ConfigError as error:
            return self._fail(str(error))
        sdk = await asyncio.to_thread(importlib.import_module, "amos_tui.tools.mcp.link")
        self._link = link = sdk.Link(
            self.name,
            settings,
            self._keep,
            self._adopt,
            self._troubled,
            self._login_command,
            self._logins,
            self._interaction,
        )
        why = await link.hold(self._folder, self._secrets.bare_environment())
        self._challenge = link.challenge
        if self._task is asyncio.current_task():
            said = one_line(self.log.rpartition("\n")[2], 200)
            if not self.needs_login:  # or the command that it ends with would gain a full stop
                why = why.rstrip(".") + (f". Last output: {said}" if said else ".")
            self._fail(f"{said}." if said.startswith(CANNOT_START) else why)
        if self._link is link:
            self._link = None
        return None

    async def _troubled(self, link: "Link") -> None:
        self._refused_token = await self._token() if link.needs_login else None
        if link is self._link and self._task:
            self._forget_need_of_login()
            self.needs_login = link.needs_login
            self.last_error = self._secrets.mask(link.trouble) or self.last_error
            self._on_change(self)

    def _forget_need_of_login(self) -> None:
        if self.needs_login:
            self.needs_login, self.last_error = False, ""

    def _keep(self, output: bytes) -> None:
        self._log = (self._log + output)[-2 * LOG_BYTES :]  # more than is shown, so that no secret is cut

    def _fail(self, why: str) -> None:
        self.tools, self.status, self.last_error = [], "failed", self._secrets.mask(why)
        self._settled.set()
        self._on_change(self)

    def _adopt(self, link: "Link") -> None:
        self.skipped, self.instructions = dict(link.skipped), link.instructions[:MAX_DESCRIPTION]
        self.tools = [self._tool(link, t.name, t.description or "", t.input_schema) for t in link.tools]
        self.names = {ours.name: theirs.name for ours, theirs in zip(self.tools, link.tools, strict=True)}
        self.status = "connected"
        self._settled.set()
        self._on_change(self)

    def _tool(self, link: "Link", name: str, description: str, schema: Json) -> Tool:
        ours = offered_name(self.name, name)
        # Only the user's settings make a tool read-only. The server's own hint is ignored.
        effect: Effect = "read" if name in self.settings.read_only else "unknown"
        need = permission_to_run(self.source, ours, f"calls {name} on the MCP server {self.name}")

        async def prepare(arguments: Json, context: ToolContext) -> Action:
            def show(progress: str) -> None:
                tail = self._secrets.mask(progress)
                context.session.channel.publish(ToolOutput(call_id=context.call_id, tail=tail))

            async def run() -> ToolResult:
                result = await (self._link or link).call(name, arguments, show)
                if effect == "read" and result.outcome.completion == "unknown":
                    return replace(result, outcome=replace(result.outcome, completion="settled"))
                return result

            return Action(summary=call_summary(arguments), effect=effect, needs=(need,), run=run)

        return Tool(
            name=ours,
            description=description[:MAX_DESCRIPTION],
            parameters=portable(schema),
            prepare=prepare,
            source=self.source,
        )
