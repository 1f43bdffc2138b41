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
_RETRIED = (429, 500, 502, 503, 504)
_BACKOFF_SECONDS = (1, 2, 4)
_DOCUMENTS = {
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.ms-excel": ".xls",
}


async def read_page(
    url: str, allow_private: Collection[str], seconds: float, agent: str | None = None
) -> ToolResult:
    headers = {"User-Agent": agent} if agent else {}
    page = await fetch(url, allow_private=allow_private, seconds=seconds, headers=headers)
    return await asyncio.to_thread(_as_result, page)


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


def _as_result(page: Page) -> ToolResult:
    title, thin = "", False
    if page.media_type in _DOCUMENTS or page.body.startswith(b"%PDF-"):
        text = _extracted(page.body, _DOCUMENTS.get(page.media_type, ".pdf"))
    elif "html" in page.media_type:
        declared = "charset" in page.headers.get("content-type", "").lower()
        text = _extracted(page.text if declared else page.body, ".html")
        found = re.search(r"<title[^>]{0,200}>([^<]{0,500})", page.text[:200_000], re.IGNORECASE)
        title = f"Title: {one_line(html.unescape(found[1]), 300)}\n" if found else ""
        thin = len(text) < _ENOUGH_TEXT and b"<script" in page.body.lower()
    elif b"\0" in page.body[:8192]:
        raise ToolError(f"{page.url} is {page.media_type or 'binary'}, which cannot be read as text.")
    else:
        text = page.text
    if page.status >= 300:
        blocked = "blocked, " if page.status in (401, 403, 429, 451) else ""
        outcome = Outcome(status="failed", detail=f"{blocked}HTTP {page.status}")
    else:
        outcome = Outcome(detail=THIN if thin else "full page")
    return ToolResult(content=f"URL: {page.url}\n{title}\n{text}", data=text, outcome=outcome)


def _extracted(body: str | bytes, suffix: str) -> str:
    try:
        return html_to_markdown(body) if isinstance(body, str) else extract_text(body, f"the page{suffix}")
    except AmosError as error:
        raise ToolError(str(error)) from error
