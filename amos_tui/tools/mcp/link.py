"""One connection to a server, through the SDK. Slow to import."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client, types
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import (
    ConnectionClosedError,
    MCPError,
    NoBackChannelError,
    RequestTimeoutError,
    SessionNotFoundError,
)
from msgspec.structs import replace
from pydantic import ValidationError

from amos_tui import __version__
from amos_tui.config.network import advice_on
from amos_tui.config.sections.mcp import ServerSettings
from amos_tui.schema.errors import ToolError, UsageError
from amos_tui.schema.messages import Attachment
from amos_tui.schema.outcomes import Completion, Outcome, Status
from amos_tui.schema.ports import Interaction
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.tools.mcp import oauth
from amos_tui.tools.mcp.catalogue import Catalogue
from amos_tui.tools.mcp.content import prompt_attachments, resource_attachments, tool_result
from amos_tui.tools.mcp.definitions import schema_problem
from amos_tui.tools.mcp.elicitation import Elicitation
from amos_tui.tools.mcp.logins import Logins
from amos_tui.tools.mcp.transports import Log, over_http, over_stdio, watched
from amos_tui.tools.tool import ToolResult

T = TypeVar("T")
MAX_TOOLS = 2000
RESUBSCRIBE_SECONDS = 5
_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)  # the server says that it did nothing
_CANNOT_ASK = str(NoBackChannelError("elicitation/create"))

for _name in ("mcp", "client"):  # the SDK's loggers; with no handler, Python prints to stderr
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Link:
    """A connection to one MCP server, which keeps its list of tools current and calls them."""

    def __init__(
        self,
        name: str,
        settings: ServerSettings,
        log: Log,
        on_tools: Callable[["Link"], None],
        on_trouble: Callable[["Link"], Awaitable[None]],
        login_command: str,
        logins: Logins | None,
        interaction: Interaction | None,
    ) -> None:
        self.catalogue = Catalogue(log)
        self.challenge: Challenge | None = None  # the server's latest word on how to log in
        self.trouble = ""  # why the latest request did not get through, although the connection is held
        self.needs_login = False
        self._on_trouble, self._login_command = on_trouble, login_command
        self._name, self._logins, self._interaction = name, logins, interaction
        self._clocks: set[asyncio.Timeout] = set()  # of the requests under way
        self._asking = asyncio.Lock()
        self.tools: list[types.Tool] = []
        self.skipped: dict[str, str] = {}  # a tool, and what is wrong with it
        self.instructions = ""
        self._settings, self._log, self._on_tools = settings, log, on_tools
        self._client: Client | None = None
        self._scope = anyio.CancelScope()
        self._news = asyncio.Event()  # the tools changed, or the connection ended
        self._ending = ""

    async def hold(self, folder: Path, environment: dict[str, str]) -> str:
        """Connect, and stay connected. Returns why it ended, or nothing after `close`."""
        settings = self._settings
        self._ending = self._ending or f"No answer within {settings.startup_timeout_sec:g} s"
        auth = None
        if settings.url and self._logins and "authorization" not in map(str.lower, settings.headers):
            auth = oauth.auth_for(settings.url, self._logins)
        transport = (
            over_http(settings, auth, self._log)
            if settings.url
            else over_stdio(settings, folder, environment, self._log)
        )
        client = Client(
            watched(transport, self._lost, self._log),
            mode=settings.protocol,
            client_info=types.Implementation(name="amos", version=__version__),
            message_handler=self._notified,
            elicitation_callback=self._elicit if self._interaction else None,
            middleware=[self._vet_listing],
            validate_tool_results=False,  # the call has run, so its result is worth having in any shape
        )
        self._scope.deadline = anyio.current_time() + settings.startup_timeout_sec
        try:
            with self._scope:
                async with client, anyio.create_task_group() as tasks:
                    tasks.start_soon(self._subscribe, client)
                    tasks.start_soon(self.catalogue.follow, client)
                    await self._serve(client)
                    tasks.cancel_scope.cancel()
        except Exception as error:  # noqa: BLE001 (whatever a server provokes is that server's status)
            return await self._explain(error)
        finally:
            self.catalogue.listed.set()
            self._client = None
        return self._ending

    def close(self) -> None:
        """End the connection.

        It uses a cancel scope, since cancelling the task would cut the SDK's clean-up short.
        """
        self._scope.cancel()

    async def call(self, name: str, arguments: Json, on_progress: Callable[[str], None]) -> ToolResult:
        if not self._client:
            return _failure("The server is no longer connected.", "not_started")

        async def progress(progress: float, total: float | None, message: str | None) -> None:
            on_progress(message or (f"{progress:g} of {total:g}" if total else f"{progress:g}"))

        seconds = self._settings.tool_timeout_sec
        try:
            async with self._timed():
                reply = await self._client.call_tool(name, arguments, progress_callback=progress)
        except (TimeoutError, RequestTimeoutError):
            return _failure(f"The server gave no answer within {seconds:g} s.", "unknown", "timed_out")
        except OAuthError as error:
            return _failure(await self._explain(error), "not_started")
        except SessionNotFoundError:
            self._lost()
            return _failure("The server has forgotten this connection.", "not_started")
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                await self._note_trouble(f"The server cannot be reached: {error.__cause__}")
                return _failure(self.trouble, "not_started")
            return _failure("The connection to the server closed during the call.", "unknown")
        except MCPError as error:
            if str(error) == _CANNOT_ASK:  # the tool ended there, as at any error of its own
                why = await self._explain(error)
                return replace(_failure(why, "settled"), notice=why)
            return _failure(str(error), "settled" if error.code in _REFUSALS else "unknown")
        except (ValidationError, RuntimeError) as error:
            return _failure(f"The server's answer cannot be used: {one_line(str(error), 300)}", "unknown")
        return await asyncio.to_thread(tool_result, name, reply)

    async def read_resource(self, uri: str) -> list[Attachment]:
        """Raises UsageError if the server does not give it."""
        reply = await self._fetch(uri, lambda client: client.read_resource(uri))
        return await asyncio.to_thread(resource_attachments, f"{self._name}:{uri}", reply)

    async def get_prompt(self, name: str, arguments: dict[str, str], label: str) -> list[Attachment]:
        """Raises UsageError if the server does not give it."""
        reply = await self._fetch(label, lambda client: client.get_prompt(name, arguments))
        return await asyncio.to_thread(prompt_attachments, label, reply)

    async def _fetch(self, what: str, request: Callable[[Client], Awaitable[T]]) -> T:
        why = "It is not connected"
        try:
            if self._client:
                async with self._timed():
                    return await request(self._client)
        except TimeoutError:
            why = f"No answer within {self._settings.tool_timeout_sec:g} s"
        except (MCPError, OAuthError, ValidationError, RuntimeError) as error:
            why = await self._explain(error)
        raise UsageError(f"The MCP server {self._name} did not give {what}. {why.rstrip('.')}.")

    @asynccontextmanager
    async def _timed(self) -> AsyncIterator[None]:
        """The time limit of one request. It starts afresh after a question, since a person may be slow."""
        async with asyncio.timeout(
            None if self._asking.locked() else self._settings.tool_timeout_sec
        ) as clock:
            self._clocks.add(clock)
            try:
                yield
            finally:
                self._clocks.discard(clock)
        if self.trouble:
            await self._note_trouble("")

    def _set_clocks(self, deadline: float | None) -> None:
        for clock in self._clocks:
            if not clock.expired():
                clock.reschedule(deadline)

    async def _elicit(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        assert self._interaction
        asked = Elicitation(self._interaction, self._name, params.message)
        async with self._asking:  # or the fields of two forms would alternate
            self._set_clocks(None)
            try:
                if isinstance(params, types.ElicitRequestURLParams):
                    action, content = await asked.answer({}, params.url)
                else:
                    action, content = await asked.answer(params.requested_schema)
            finally:
                self._set_clocks(anyio.current_time() + self._settings.tool_timeout_sec)
        return types.ElicitResult(action=action, content=content)

    async def _explain(self, error: BaseException) -> str:
        """What went wrong, in words. Trouble with the login is also noted, for the status and `/mcp login`."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            self.challenge = error.challenge
        if isinstance(error, OAuthError):
            why = oauth.explain(error, self._login_command)
            await self._note_trouble(why, needs_login=isinstance(error, AuthorizationRequiredError))
            return why
        if str(error) == _CANNOT_ASK and self._settings.protocol == "auto":
            return (
                "The server stopped at a question for the user, which it can ask only over the older protocol. "
                f'Set protocol = "legacy" in the settings of the MCP server {self._name}.'
            )
        return _in_words(error, self._settings.url)

    async def _note_trouble(self, why: str, *, needs_login: bool = False) -> None:
        self.trouble, self.needs_login = why, needs_login
        await self._on_trouble(self)

    async def _serve(self, client: Client) -> None:
        self.instructions = client.instructions or ""
        while True:
            self._news.clear()
            try:
                self.tools = await self._list(client) if client.server_capabilities.tools else []
            except OAuthError as error:
                if not self._client:  # once connected, the old list stays, so that no call is cut off
                    raise
                await self._explain(error)
            self._scope.deadline, self._client = math.inf, client
            self._on_tools(self)
            await self._news.wait()
            if not self._client:
                self._ending = "The server closed the connection"
                return
            self._scope.deadline = anyio.current_time() + self._settings.startup_timeout_sec

    async def _subscribe(self, client: Client) -> None:
        """Subscribe to changes of the lists of tools, prompts and resources.

        From protocol 2026-07-28, they come only to a subscriber. `_notified` is told of them too.
        """
        offered = client.server_capabilities
        tools, prompts, resources = (
            bool(kind and kind.list_changed) for kind in (offered.tools, offered.prompts, offered.resources)
        )
        while tools or prompts or resources:
            try:
                async with client.listen(
                    tools_list_changed=tools, prompts_list_changed=prompts, resources_list_changed=resources
                ) as changes:
                    honored = changes.honored
                    if not (
                        honored.tools_list_changed
                        or honored.prompts_list_changed
                        or honored.resources_list_changed
                    ):
                        return
                    self._news.set()  # whatever changed while nobody listened is not told again
                    self.catalogue.stale.set()
                    async for _ in changes:
                        pass
                    return  # the server ended it on purpose
            except SubscriptionLost:  # as when a proxy closes an idle stream
                await anyio.sleep(RESUBSCRIBE_SECONDS)
            except (ListenNotSupportedError, MCPError, OAuthError):
                return

    async def _list(self, client: Client) -> list[types.Tool]:
        tools: dict[str, types.Tool] = {}
        self.skipped, cursor = {}, None
        while True:  # the start-up timeout ends a listing that never does
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools}
            if len(tools) > MAX_TOOLS:
                raise ToolError(f"It lists over {MAX_TOOLS:,} tools")
            if not (cursor := page.next_cursor):
                return [tool for name, tool in tools.items() if self._is_wanted(name)]

    def _is_wanted(self, tool: str) -> bool:
        only = self._settings.enabled_tools
        return tool not in self._settings.disabled_tools and (only is None or tool in only)

    async def _vet_listing(self, message: Any, call_next: Any) -> Any:
        """Drop invalid entries from a tool listing. The SDK would refuse the whole list for one bad entry."""
        answer = await call_next(message)
        if message.method == "tools/list" and isinstance(answer.get("tools"), list):
            answer = answer | {"tools": await asyncio.to_thread(self._sound, answer["tools"])}
        return answer

    def _sound(self, entries: list[object]) -> list[Json]:
        sound = []
        for entry in entries:
            if not isinstance(entry, dict) or not isinstance(name := entry.get("name"), str):
                self.skipped["(unnamed)"] = "it has no name"
            elif problem := schema_problem(schema := entry.get("inputSchema", {})):
                self.skipped[name] = problem
            else:
                description = str(entry.get("description") or "")
                sound.append(
                    {"name": name, "description": description, "inputSchema": {"type": "object"} | schema}
                )
        return sound

    async def _notified(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._news.set()
        elif isinstance(message, types.PromptListChangedNotification | types.ResourceListChangedNotification):
            self.catalogue.stale.set()

    def _lost(self) -> None:
        self._client = None
        self._news.set()


def _in_words(error: BaseException, url: str | None) -> str:
    if isinstance(error, ConnectionClosedError) and not error.__cause__:
        return "The server closed the connection"
    cause = error.__cause__ if isinstance(error, ConnectionClosedError) else error
    advice = (
        advice_on(cause, url) if url and isinstance(cause, httpx2.ConnectError | httpx2.ProxyError) else ""
    )
    said = one_line(str(cause) or type(cause).__name__, 300)
    return f"{'Cannot connect: ' * (cause is not error)}{said} {advice}".rstrip()


def _failure(message: str, completion: Completion, status: Status = "failed") -> ToolResult:
    return ToolResult(content=message, outcome=Outcome(status=status, completion=completion))
