"""web_fetch, web_search and web_scrape. The model chooses neither the service nor the key."""

import os
from collections.abc import Iterable
from functools import cached_property

from pydantic import Field

from amos_tui.config.sections.web import WebSettings
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Value
from amos_tui.tools.tool import Action, Arguments, Need, Tool, ToolContext, ToolResult, tool
from amos_tui.workbench.feature import Feature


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


class Web(Feature):
    """Offers the web tools. One that needs a service is offered only when its key is set."""

    async def start(self) -> None:
        self.load_keys()

    def load_keys(self) -> None:
        stored = {name: entry.key for name, entry in self.bench.connectors.stored_keys().items()}
        self.keys: dict[str, str] = {}
        for name, service in SERVICES.items():
            self.bench.secrets.add_variable(service.variable)
            if key := str(os.environ.get(service.variable) or stored.get(service.name, "")).strip():
                self.keys[name] = key

    def tools(self) -> Iterable[Tool]:
        return (
            offered for offered in self._tools if offered.name not in SERVICES or offered.name in self.keys
        )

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

        url, private = arguments.url, self.bench.settings.get(WebSettings).allow_private
        return Action(
            summary=url,
            effect="read",
            needs=(_visit(url),),
            run=lambda: read_page(url, private, arguments.timeout / 1000, arguments.userAgent),
        )

    async def _search(self, arguments: Search, context: ToolContext) -> Action:
        from amos_tui.tools.web.reading import search

        address = self.bench.settings.get(WebSettings).serper_url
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
            run=lambda: search(address, self.keys["web_search"], query),
        )

    async def _scrape(self, arguments: Scrape, context: ToolContext) -> Action:
        from amos_tui.tools.web.fetching import PrivateAddressError
        from amos_tui.tools.web.reading import THIN, read_page, scrape

        settings, url, seconds = self.bench.settings.get(WebSettings), arguments.url, arguments.timeout / 1000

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
            key = self.keys["web_scrape"]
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
