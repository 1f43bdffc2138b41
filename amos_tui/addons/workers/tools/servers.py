"""The MCP servers that a file names. None starts before the user has consented."""

import re
import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack

from amos_tui.addons.workers.format.shape import ToolReference
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.tools import http
from amos_tui.addons.workers.tools.context import WorkerToolContext
from amos_tui.config.addresses import is_local
from amos_tui.config.sections.mcp import ServerSettings
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.config.sections.web import WebSettings
from amos_tui.schema.errors import ConfigError, ToolError
from amos_tui.tools.mcp.server import McpServer
from amos_tui.tools.tool import Tool
from amos_tui.tools.web.fetching import checked_addresses, host_of

_PACKAGE = re.compile(r"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*(@[\w.^~-]+)?", re.ASCII)
START_SECONDS = 120  # npx may have to download it first


def problem(reference: ToolReference, host: Host) -> str:
    if host.settings.get(RoutingSettings).local_only and not _on_this_machine(reference.server):
        return f"needs {reference.server}, and routing.local_only is on"
    if "://" in reference.server:
        try:
            http.check_secure(reference.server, host)
        except ToolError as error:
            return f"has a server that cannot be used: {str(error).rstrip('.')}"
    elif not _PACKAGE.fullmatch(reference.server):
        return f"has the server {reference.server}, which is neither a URL nor an npm package"
    elif not shutil.which("npx"):
        return f"needs npx, from Node.js, to run {reference.server}"
    return ""


def _on_this_machine(server: str) -> bool:
    try:
        return bool(host_of(server)) and is_local(server)
    except ToolError:  # an npm package, which is downloaded
        return False


def what_starts(reference: ToolReference) -> str:
    if "://" in reference.server:
        return f"connects to the MCP server {reference.server}"
    return f"downloads the npm package {reference.server} and runs it as you"


async def connect(
    worker_context: WorkerToolContext, references: Sequence[ToolReference], held: AsyncExitStack
) -> dict[str, Tool]:
    """Start the servers, and return the tools that the file names, whatever else a server has."""
    started: dict[tuple[str, ...], McpServer] = {}
    tools = {}
    for reference in references:
        key, host = (reference.server, *http.token_variables(reference)), worker_context.host
        if key not in started:
            settings = await _settings(worker_context, reference)
            # With no variables, a `${NAME}` in the file cannot draw on the environment.
            server = McpServer(
                reference.server,
                settings,
                host.workspace.root,
                host.session.secrets,
                source="worker",
                variables={"": ""},
            )
            started[key] = await held.enter_async_context(server)
        offered = {started[key].names[tool.name]: tool for tool in started[key].tools}
        if (name := reference.tool_name or reference.name) not in offered:
            raise ConfigError(
                f"The MCP server {reference.server} has no tool {name}. It has: {', '.join(list(offered)[:20])}."
            )
        tools[reference.name] = offered[name]
    return tools


async def _settings(worker_context: WorkerToolContext, reference: ToolReference) -> ServerSettings:
    if "://" not in reference.server:
        passed = {name: http.credential(worker_context, name) for name in http.token_variables(reference)}
        return ServerSettings.model_construct(
            command="npx", args=["-y", reference.server], env=passed, startup_timeout_sec=START_SECONDS
        )
    if "${" in reference.server:  # a default inside it could change the host after it was screened
        raise ConfigError(f"The MCP server {reference.server} must be a plain URL.")
    try:
        await checked_addresses(
            host_of(reference.server), worker_context.host.settings.get(WebSettings).allow_private
        )
    except (ToolError, OSError) as error:
        raise ConfigError(f"The MCP server {reference.server} cannot be used: {error}") from None
    return ServerSettings.model_construct(
        url=reference.server, headers=http.bearer(worker_context, reference)
    )
