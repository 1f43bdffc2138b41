"""web_fetch, web_search and web_scrape. The model chooses neither the service nor the key."""

import os
from collections.abc import Mapping
from functools import cached_property

from pydantic import Field

from amos_tui.config.connectors import ConnectorBook
from amos_tui.config.sections.web import WebSettings
from amos_tui.config.settings import Settings
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Value
from amos_tui.tools.tool import Action, Arguments, Need, Tool, ToolContext, ToolResult, tool


class Service(Value):
    """An outside service behind a web tool, and the environment variable for its key."""

    name: str
    label: str
    variable: str


SERVICES = {
    "web_search": Service(name="serper", label="Serper", variable="SERPER_API_KEY"),
    "web_scrape": Service(name="zenrows", label="ZenRows", variable="ZENROWS_API_KEY"),
}


class Fetch(Arguments):
    url: str
    userAgent: str | None = Field(None, pattern=r"^[ -~]{1,300}$")
    timeout: int = Field(10_000, gt=0, le=120_000, description="Milliseconds")


class Search(Arguments):
    query: str = Field(min_length=1)
    numResults: int = Field(10, gt=0, le=100)
    country: str | None = None
    language: str | None = None


class Scrape(Arguments):
    url: str
    timeout: int = Field(60_000, gt=0, le=180_000, description="Milliseconds")
    includeHtml: bool = False
    includeMarkdown: bool = True
    includeLinks: bool = Field(True, description="Links are part of the Markdown")
    waitForSelector: str | None = None


def _visit(url: str) -> Need:
    from amos_tui.tools.web.fetching import host_of  # httpx is slow to import

    host = host_of(url)
    return Need(kind="host", subject=host, reason=f"contacts {host}", grant=host)


def service_keys(connectors: ConnectorBook, secrets: Secrets) -> dict[str, str]:
    """The key of each tool's service, if the environment or the key file has one."""
    stored, keys = {name: entry.key for name, entry in connectors.stored_keys().items()}, {}
    for name, service in SERVICES.items():
        secrets.add_variable(service.variable)
        if key := str(os.environ.get(service.variable) or stored.get(service.name, "")).strip():
            keys[name] = key
    return keys


class WebTools:
    """The web tools. One that needs a service is offered only when its key is set."""

    def __init__(self, settings: Settings, keys: Mapping[str, str]) -> None:
        self._settings, self._keys = settings, keys

    def offered(self) -> list[Tool]:
        return [each for each in self._tools if each.name not in SERVICES or each.name in self._keys]

    @cached_property
    def _tools(self) -> tuple[Tool, ...]:
        scrapes = "Fetch a page that needs JavaScript or blocks web_fetch. It may use a paid service."
        return (
            tool("web_fetch", "Fetch a web page or document as Markdown.", Fetch, deferred="read a web page")(
                self._fetch
            ),
            tool(
                "web_search",
                "Search the web, for titles, addresses and snippets.",
                Search,
                deferred="search the web",
            )(self._search),
            tool("web_scrape", scrapes, Scrape, deferred="read a page that needs a browser")(self._scrape),
        )

    async def _fetch(self, arguments: Fetch, context: ToolContext) -> Action:
        from amos_tui.tools.web.reading import read_page

        url, private = arguments.url, self._settings.get(WebSettings).allow_private
        renderer = "web_scrape" if "web_scrape" in self._keys else ""
        return Action(
            summary=url,
            effect="read",
            needs=(_visit(url),),
            run=lambda: read_page(url, private, arguments.timeout / 1000, arguments.userAgent, renderer),
        )

    async def _search(self, arguments: Search, context: ToolContext) -> Action:
        from amos_tui.tools.web.reading import search

        address = self._settings.get(WebSettings).serper_url
        fields = {
            "q": arguments.query,
            "num": arguments.numResults,
            "gl": arguments.country,
            "hl": arguments.language,
        }
        query = {name: given for name, given in fields.items() if given}
        return Action(
            summary=arguments.query,
            effect="read",
            needs=(_visit(address),),
            run=lambda: search(address, self._keys["web_search"], query),
        )

    async def _scrape(self, arguments: Scrape, context: ToolContext) -> Action:
        from amos_tui.tools.web.fetching import PrivateAddressError
        from amos_tui.tools.web.reading import THIN, read_page, scrape

        settings, url, seconds = self._settings.get(WebSettings), arguments.url, arguments.timeout / 1000

        async def run() -> ToolResult:
            """Try a free plain fetch first, then ZenRows. If that fails too, a weak page beats none."""
            plain = None
            try:
                plain = await read_page(url, settings.allow_private, min(seconds, 10))
            except PrivateAddressError:
                raise  # a private address is not told to a third party either
            except ToolError:
                pass
            wants_browser = arguments.waitForSelector or arguments.includeHtml
            if plain and plain.outcome.ok and plain.outcome.detail != THIN and not wants_browser:
                return plain
            key = self._keys["web_scrape"]
            try:
                return await scrape(
                    settings.zenrows_url, key, url, arguments.waitForSelector, arguments.includeHtml, seconds
                )
            except ToolError as error:
                if plain is None:
                    raise
                return ToolResult(
                    content=plain.content, data=plain.data, outcome=plain.outcome, notice=str(error)
                )

        return Action(summary=url, effect="read", needs=(_visit(url), _visit(settings.zenrows_url)), run=run)
