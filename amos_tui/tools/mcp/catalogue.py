"""The prompts and resources that a server lists."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp import Client, types
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from amos_tui.schema.text import one_line
from amos_tui.tools.mcp.transports import Log

MOST_LISTED = 500  # of each kind
LISTING_SECONDS = 10


class Catalogue:
    """Keeps those lists current, apart from the tools, so that a slow or broken one holds up no prompt."""

    def __init__(self, log: Log) -> None:
        self.prompts: list[types.Prompt] = []
        self.resources: list[types.Resource] = []
        self.templates: list[types.ResourceTemplate] = []
        self.listed = asyncio.Event()  # for the first time, or the connection ended
        self.stale = asyncio.Event()
        self._log = log

    async def follow(self, client: Client) -> None:
        offered = client.server_capabilities
        while True:
            self.stale.clear()
            if offered.prompts:
                self.prompts = await self._list(client.list_prompts, "prompts")
            if offered.resources:
                self.resources = await self._list(client.list_resources, "resources")
                self.templates = await self._list(client.list_resource_templates, "resource_templates")
            self.listed.set()
            await self.stale.wait()

    async def _list(self, fetch: Callable[..., Awaitable[Any]], kind: str) -> list[Any]:
        found: list[Any] = []
        cursor = None
        try:
            with anyio.fail_after(LISTING_SECONDS):
                while len(found) < MOST_LISTED:
                    page = await fetch(cursor=cursor)
                    found += getattr(page, kind)
                    if not (cursor := page.next_cursor):
                        break
        except (MCPError, OAuthError, ValidationError, RuntimeError, TimeoutError) as error:
            if not (isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND):
                why = one_line(str(error), 200) or "no answer"
                self._log(f"(Its {kind} cannot be listed: {why})\n".encode(errors="replace"))
        return found[:MOST_LISTED]
