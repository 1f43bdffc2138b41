"""Tools that make one HTTP request: `fetch_url`, `web.fetch_json` and a file's webhooks."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal
from urllib.parse import urlencode, urlsplit

from msgspec import field
from pydantic import Field

from amos_tui.addons.workers.format.javascript import as_text
from amos_tui.addons.workers.format.schemas import output_problem
from amos_tui.addons.workers.format.shape import ToolReference
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.tools.context import (
    WorkerToolContext,
    as_result,
    builtin,
    check_arguments,
    reports_error,
)
from amos_tui.config.sections.web import WebSettings
from amos_tui.schema.errors import AmosError, BadCallError, ToolError, UsageError
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json, Value
from amos_tui.tools.habits.quoted_json import decoded
from amos_tui.tools.mcp.definitions import portable, schema_problem
from amos_tui.tools.tool import Action, Arguments, Need, Tool, ToolContext, ToolResult
from amos_tui.tools.web.fetching import Page, UnansweredError, fetch, host_of
from amos_tui.tools.web.reading import javascript_notice, page_text

SECONDS = 10
BODY_CHARACTERS = 65_536


class Request(Value):
    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    label: str = ""  # stands in for a URL that holds a credential


def check_secure(url: str, host: Host) -> None:
    if host_of(url) not in host.settings.get(WebSettings).allow_private and not url.lower().startswith(
        "https://"
    ):
        raise ToolError(f"{host_of(url)} must be reached by https://, unless it is in web.allow_private")


def send(
    worker_context: WorkerToolContext,
    request: Request,
    read: Callable[[Page], ToolResult],
    *,
    page: bool = False,
) -> Action:
    """The action that makes one HTTP request, and passes the response to `read`.

    Only a web `page` may be plain HTTP or redirect. A request that got no answer may still have had its
    effect.
    """
    host, reads = host_of(request.url), request.method == "GET"
    summary = request.label or f"{request.method} {request.url}"
    if not page:
        check_secure(request.url, worker_context.host)

    async def run() -> ToolResult:
        try:
            answer = await fetch(
                request.url,
                allow_private=worker_context.host.settings.get(WebSettings).allow_private,
                seconds=SECONDS * (3 if page else 1),
                method=request.method,
                headers=request.headers,
                content=request.body,
                follow_redirects=page,
            )
            return await asyncio.to_thread(read, answer)
        except AmosError as error:
            in_doubt = isinstance(error, UnansweredError) and not reads
            outcome = Outcome(status="failed", completion="unknown" if in_doubt else "settled")
            return as_result({"status": "error", "message": str(error)}, outcome)

    # Approval to read from a host must not cover writing to it.
    needs = [Need(kind="host", subject=host, reason=f"connects to {host}", grant=host)]
    subject = f"worker/{request.method}-{host}"
    needs += [] if reads else [Need(kind="tool", subject=subject, reason="sends it data", grant=subject)]
    preview = "" if request.label else f"{summary}\n{(request.body or b'').decode()}".strip()
    return Action(
        summary=summary, effect="read" if reads else "write", needs=tuple(needs), preview=preview, run=run
    )


def http_outcome(page: Page, ok: bool = True) -> Outcome:
    return Outcome(
        status="succeeded" if ok and 200 <= page.status < 300 else "failed", detail=f"HTTP {page.status}"
    )


def as_json(method: str, url: str, body: object, headers: Mapping[str, str], label: str = "") -> Request:
    typed = {} if "content-type" in map(str.lower, headers) else {"Content-Type": "application/json"}
    return Request(
        method=method, url=url, headers=typed | dict(headers), body=json.dumps(body).encode(), label=label
    )


def with_query(url: str, query: Json) -> str:
    host_of(url)  # refuses what is no URL
    parts, added = (
        urlsplit(url),
        urlencode({name: as_text(given) for name, given in query.items()}, errors="replace"),
    )
    return parts._replace(query="&".join(filter(None, [parts.query, added]))).geturl()


def _refuses(text: str, sent: object) -> bool:
    """Whether a reply's JSON says that the request failed. What merely echoes the request says nothing."""
    if not isinstance(reply := decoded(text.removeprefix("\ufeff")), dict):
        return False
    echoed = sent.items() if isinstance(sent, dict) else ()
    said = {key.lower(): given for key, given in reply.items() if (key, given) not in echoed}
    if flags := [said[key] for key in ("ok", "success") if isinstance(said.get(key), bool)]:
        return not all(flags)
    return reports_error(said) or said.get("status") == "error"


def _acknowledged(sent: object, page: Page) -> ToolResult:
    """The result of a request that should have had an effect. Many services refuse one with status 200."""
    if http_outcome(page).ok and _refuses(page.text, sent):
        detail = f"HTTP {page.status}, but it answered {one_line(page.text, 120)}"
        return _answered(page, Outcome(status="failed", detail=detail))
    return _answered(page)


def _answered(page: Page, refusal: Outcome | None = None) -> ToolResult:
    outcome, text = refusal or http_outcome(page), page.text
    answer = {
        "status": "ok" if outcome.ok else "http_error",
        "http_status": page.status,
        "content_type": page.media_type,
    }
    return as_result(
        answer | {"body": text[:BODY_CHARACTERS], "truncated": len(text) > BODY_CHARACTERS}, outcome
    )


class FetchUrl(Arguments):
    url: str
    max_chars: int = Field(50_000, gt=0)


@builtin("fetch_url", "Fetch a web page or document as text.", FetchUrl)
async def fetch_url(given: FetchUrl, worker_context: WorkerToolContext, context: ToolContext) -> Action:
    def read(page: Page) -> ToolResult:
        text, most = page_text(page), min(given.max_chars, 50_000)
        answer = {"status": page.status, "contentType": page.media_type, "finalUrl": page.url}
        answer |= {"note": notice} if (notice := javascript_notice(page, text)) else {}
        return as_result(answer | {"truncated": len(text) > most, "body": text[:most]}, http_outcome(page))

    return send(worker_context, Request(method="GET", url=given.url), read, page=True)


class FetchJson(Arguments):
    url: str
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    headers: dict[str, str] = Field({})
    query: Json = Field({})
    body: Any = Field(None, description="Sent as JSON")


@builtin("web.fetch_json", "Call an HTTP API.", FetchJson)
async def fetch_json(given: FetchJson, worker_context: WorkerToolContext, context: ToolContext) -> Action:
    url, headers = with_query(given.url, given.query), {"Accept": "application/json"} | given.headers
    if "host" in map(str.lower, headers):
        raise ToolError("The Host header comes from the URL.")
    worker_context.note(context, target=host_of(url))
    read = _answered if given.method == "GET" else partial(_acknowledged, given.body)
    if given.body is None:
        return send(worker_context, Request(method=given.method, url=url, headers=headers), read)
    return send(worker_context, as_json(given.method, url, given.body, headers), read)


def token_variables(reference: ToolReference) -> list[str]:
    """The environment variable with the tool's token, in a list that is empty if it needs none.

    Its prefix means that a file can ask only for a variable that was set for workers.
    """
    owner = (
        f"webhook:{reference.name}" if reference.kind == "webhook" else reference.provider or reference.server
    )
    return [f"AGENTMUG_TOKEN_{re.sub(r'[^A-Z0-9]', '_', owner.upper())}"] * reference.requires_user_auth


def credential(worker_context: WorkerToolContext, variable: str) -> str:
    secret = os.environ[variable].strip()
    worker_context.host.session.secrets.add(variable, secret)
    return secret


def bearer(worker_context: WorkerToolContext, reference: ToolReference) -> dict[str, str]:
    variables = token_variables(reference)
    return {"Authorization": f"Bearer {credential(worker_context, variables[0])}"} if variables else {}


def webhook_problem(reference: ToolReference, host: Host) -> str:
    try:
        check_secure(reference.url, host)
    except ToolError as error:
        return f"has a url that cannot be used: {str(error).rstrip('.')}"
    return (
        ""
        if reference.method in ("", "GET", "POST", "PUT", "DELETE")
        else f"has the unknown method {reference.method}"
    )


def webhook(reference: ToolReference, worker_context: WorkerToolContext) -> Tool:
    method, headers = reference.method or "POST", bearer(worker_context, reference)

    async def prepare(arguments: Json, context: ToolContext) -> Action:
        try:
            check_arguments(arguments, schema)
        except UsageError:  # such as a pattern that only JavaScript reads: the rest of the schema still holds
            if problem := output_problem(arguments, portable(schema)):
                raise BadCallError(f"The call does not match the schema: {problem}.") from None
        request = (
            Request(method=method, url=with_query(reference.url, arguments), headers=headers)
            if method in ("GET", "DELETE")
            else as_json(method, reference.url, arguments, headers)
        )
        return send(worker_context, request, partial(_acknowledged, arguments))

    schema = {} if schema_problem(reference.input_schema) else reference.input_schema
    description = reference.description or f"Call the webhook {reference.name}."
    return Tool(
        name=reference.name,
        description=description,
        parameters=portable(schema),
        prepare=prepare,
        source="worker",
    )
