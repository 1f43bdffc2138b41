"""The format's tools for searching and browsing the web, which are AMOS's own web tools under other names."""

from typing import Literal

from pydantic import Field

from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.tools.context import WorkerToolContext, builtin
from amos_tui.schema.errors import ToolError
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, Unlisted
from amos_tui.tools.web.tools import WebTools, service_keys

SEARCHES = ("web.research", "mcp:brave:web_search")
BROWSE = "web.browse"


def web_tools(host: Host) -> dict[str, Tool]:
    """Those of our web tools that the user has the keys for, and has not switched off."""
    offered = WebTools(host.settings, service_keys(host.connectors, host.session.secrets)).offered()
    return {each.name: each for each in offered if each.name not in host.switched_off}


class Research(Arguments):
    query: str = Field(min_length=1)
    max_sources: int = Field(5, gt=0, le=20)
    include_domains: list[str] = Field([])
    exclude_domains: list[str] = Field([])
    count: Unlisted[int | None] = Field(None, gt=0, le=20)  # Brave's name for max_sources
    depth: Unlisted[str] = ""  # our search has only one


async def research(given: Research, worker_context: WorkerToolContext, context: ToolContext) -> Action:
    only = " OR ".join(f"site:{domain}" for domain in given.include_domains)
    query = " ".join(
        filter(None, [given.query, only, *(f"-site:{domain}" for domain in given.exclude_domains)])
    )
    search = web_tools(worker_context.host)["web_search"]
    return await search.prepare({"query": query, "numResults": given.count or given.max_sources}, context)


for _name in SEARCHES:
    builtin(_name, "Search the web, for titles, addresses and snippets.", Research)(research)


class Browse(Arguments):
    url: str = ""
    # A file's prompt may teach the arguments of the format's own browser.
    action: Unlisted[Literal["navigate", "extract", "screenshot", "click", "fill", "press_key", "close"]] = (
        "navigate"
    )
    session_id: Unlisted[str] = ""
    target: Unlisted[str] = ""
    value: Unlisted[str] = ""
    wait_for: Unlisted[str] = ""
    max_chars: Unlisted[int | None] = None


@builtin(BROWSE, "Read the web page or document at a URL. It cannot click, type or log in.", Browse)
async def browse(given: Browse, worker_context: WorkerToolContext, context: ToolContext) -> Action:
    if given.action not in ("navigate", "extract") or not given.url:
        raise ToolError("Here it only reads the page at a url, in one call. No browser stays open to act in.")
    tools = web_tools(worker_context.host)
    return await (tools.get("web_scrape") or tools["web_fetch"]).prepare({"url": given.url}, context)
