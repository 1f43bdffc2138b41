"""Pages and search results as text for the model."""

import asyncio
import html
import re
from collections.abc import Collection
from urllib.parse import urlencode

from amos_tui.documents.extract import extract_text, html_to_markdown
from amos_tui.schema.errors import AmosError, ToolError
from amos_tui.schema.jsontext import JsonError, from_json, to_json
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.values import Json
from amos_tui.tools.tool import ToolResult
from amos_tui.tools.web.fetching import Page, fetch, host_of

THIN = "thin page: it may need JavaScript"
_ENOUGH_TEXT = 200
_ENOUGH_BESIDE_A_SIGN = 2000  # an app's menus and footer are text too
_SCRIPT = re.compile(rb"(?i)<script\b(?![^>]{0,200}ld\+json)")
_EMPTY_APP = re.compile(
    rb"""(?i)<(?:div|main)\b[^>]{0,200}\bid=["']?(?:root|app|__next|__nuxt)\b["']?[^>]{0,200}>\s{0,200}</"""
    rb"|<app-root[^>]{0,200}>[^<]{0,200}</"
)
_ASKS_FOR_SCRIPTS = re.compile(
    r"(?i)\b(?:enable|turn on|activate|requires?|needs?|without)\W{1,5}(?:javascript|js)\b"
    r"|\bjavascript\W{1,5}(?:is |must be |to be )?(?:required|disabled|enabled|not available)"
)
_RETRIED = (429, 500, 502, 503, 504)
_BACKOFF_SECONDS = (1, 2, 4)
_DOCUMENTS = {
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.ms-excel": ".xls",
}


async def read_page(
    url: str, allow_private: Collection[str], seconds: float, agent: str | None = None, renderer: str = ""
) -> ToolResult:
    """Fetch a page as text. `renderer` is the tool to suggest if the page needs JavaScript."""
    headers = {"User-Agent": agent} if agent else {}
    page = await fetch(url, allow_private=allow_private, seconds=seconds, headers=headers)
    return await asyncio.to_thread(_as_result, page, renderer)


async def search(address: str, key: str, query: Json) -> ToolResult:
    headers = {"X-API-KEY": key, "Content-Type": "application/json"}
    page = await _service("Serper", address, 15, headers, to_json(query))
    try:
        found = from_json(page.body).get("organic", [])
        hits = [
            f"{n}. {hit.get('title', '')}\n   {hit['link']} {hit.get('date', '')}\n   {hit.get('snippet', '')}"
            for n, hit in enumerate(found, 1)
        ]
    except (JsonError, KeyError, TypeError, AttributeError):
        raise ToolError("Serper's answer is not a list of results.") from None
    content = (
        "Snippets only: fetch a page before you rely on it.\n" + "\n".join(hits) if hits else "No results."
    )
    return ToolResult(
        content=content, data=to_json(found), outcome=Outcome(detail=plural(len(hits), "snippet"))
    )


async def scrape(
    address: str, key: str, url: str, wait_for: str | None, as_html: bool, seconds: float
) -> ToolResult:
    query = {"url": url, "apikey": key, "js_render": "true", "premium_proxy": "true"}
    query |= ({"wait_for": wait_for} if wait_for else {}) | ({} if as_html else {"response_type": "markdown"})
    page = await _service("ZenRows", f"{address}?{urlencode(query)}", seconds, {}, None)
    text = re.sub(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+", "data:", page.text)
    content = f"URL: {page.headers.get('zr-final-url', url)}\n\n{text}"
    return ToolResult(content=content, data=text, outcome=Outcome(detail="full page, by ZenRows"))


async def _service(name: str, url: str, seconds: float, headers: dict[str, str], body: bytes | None) -> Page:
    """Call a search or scraping service, with retries. The user chose its address, so it may be private."""
    for wait in (*_BACKOFF_SECONDS, None):
        method = "POST" if body else "GET"
        page = await fetch(
            url, allow_private=[host_of(url)], seconds=seconds, method=method, headers=headers, content=body
        )
        if page.status not in _RETRIED or wait is None:
            break
        await asyncio.sleep(wait)
    if page.status != 200:
        advice = " The user can check its key with /external." if page.status in (401, 402, 403) else ""
        raise ToolError(f"{name} answered {page.status}: {one_line(page.text, 300)}{advice}")
    return page


def page_text(page: Page) -> str:
    """The text of a page or a document. It blocks, and raises ToolError."""
    if page.media_type in _DOCUMENTS or page.body.startswith(b"%PDF-"):
        return _extracted(page.body, _DOCUMENTS.get(page.media_type, ".pdf"))
    if "html" in page.media_type:
        declared = "charset" in page.headers.get("content-type", "").lower()
        return _extracted(page.text if declared else page.body, ".html")
    if b"\0" in page.body[:8192]:
        raise ToolError(f"{page.url} is {page.media_type or 'binary'}, which cannot be read as text.")
    return page.text


def javascript_notice(page: Page, text: str, renderer: str = "") -> str:
    """What to tell the model if the page seems to build its content with scripts, or else nothing."""
    if "html" not in page.media_type or len(text) >= _ENOUGH_BESIDE_A_SIGN or not _SCRIPT.search(page.body):
        return ""
    bare = len(text) < _ENOUGH_TEXT and page.status < 300
    if not (bare or _ASKS_FOR_SCRIPTS.search(text) or _EMPTY_APP.search(page.body)):
        return ""
    way = f"Use {renderer} for it" if renderer else "Look for its API or another source"
    return f"This page seems to need JavaScript, which was not run, so its content may be missing. {way}."


def _as_result(page: Page, renderer: str) -> ToolResult:
    text, lines = page_text(page), [f"URL: {page.url}"]
    found = re.search(r"<title[^>]{0,200}>([^<]{0,500})", page.text[:200_000], re.IGNORECASE)
    if found and "html" in page.media_type:
        lines.append(f"Title: {one_line(html.unescape(found[1]), 300)}")
    if notice := javascript_notice(page, text, renderer):
        lines.append(f"[{notice}]")
    if page.status >= 300:
        blocked = "blocked, " if page.status in (401, 403, 429, 451) else ""
        outcome = Outcome(status="failed", detail=f"{blocked}HTTP {page.status}")
    else:
        outcome = Outcome(detail=THIN if notice else "full page")
    return ToolResult(content="\n".join([*lines, "", text]), data=text, outcome=outcome)


def _extracted(body: str | bytes, suffix: str) -> str:
    try:
        return html_to_markdown(body) if isinstance(body, str) else extract_text(body, f"the page{suffix}")
    except AmosError as error:
        raise ToolError(str(error)) from error
