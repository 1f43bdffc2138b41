"""The messaging tools, each defined by an entry in `SERVICES`."""

import html
import json
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal
from urllib.parse import urlencode

from msgspec.structs import replace
from pydantic import Field, create_model

from amos_tui.addons.workers.tools import http
from amos_tui.addons.workers.tools.context import WorkerToolContext, as_result, builtin
from amos_tui.config.sections.workers import WorkerSettings
from amos_tui.schema.values import Json
from amos_tui.tools.outside import call_summary
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult
from amos_tui.tools.web.fetching import Page


@dataclass(frozen=True, kw_only=True)
class Service:
    """How to send a message through one service.

    `path`, `authorization` and `body` are filled from the variables and the arguments.
    """

    does: str
    variables: tuple[str, ...]
    arguments: dict[str, int]  # each is required text, of at most this length
    base: str = ""
    path: str
    body: Callable[[Json], Json]
    encoding: Literal["json", "form"] = "json"
    authorization: str = ""
    reference: tuple[str, ...]  # where the reply holds the message's id


def _twilio(does: str, prefix: str) -> Service:
    return Service(
        does=f"{does} `to` is a number in E.164 form.",
        variables=("TWILIO_ACCOUNT_SID", "TWILIO_AUTH_TOKEN", "TWILIO_FROM_NUMBER"),
        arguments={"to": 40, "body": 1600},
        base="https://api.twilio.com",
        path="/2010-04-01/Accounts/{TWILIO_ACCOUNT_SID}/Messages.json",
        body=lambda v: {
            "To": prefix + v["to"].removeprefix("whatsapp:"),
            "From": prefix + v["TWILIO_FROM_NUMBER"].removeprefix("whatsapp:"),
            "Body": v["body"],
        },
        encoding="form",
        authorization="Basic {TWILIO_ACCOUNT_SID}:{TWILIO_AUTH_TOKEN}",
        reference=("sid",),
    )


SERVICES = {
    "twilio.send_sms": _twilio("Send a text message.", ""),
    "twilio.send_whatsapp": _twilio("Send a WhatsApp message.", "whatsapp:"),
    "telegram.send_message": Service(
        does="Send plain text to the user's Telegram chat.",
        variables=("TELEGRAM_BOT_TOKEN", "TELEGRAM_CHAT_ID"),
        arguments={"text": 4096},
        base="https://api.telegram.org",
        path="/bot{TELEGRAM_BOT_TOKEN}/sendMessage",
        body=lambda v: {"chat_id": v["TELEGRAM_CHAT_ID"], "text": v["text"]},
        reference=("result", "message_id"),
    ),
    "discord.send_message": Service(
        does="Post to the user's Discord channel.",
        variables=("DISCORD_WEBHOOK_URL",),
        arguments={"content": 2000},
        path="{DISCORD_WEBHOOK_URL}",
        body=lambda v: {"content": v["content"], "allowed_mentions": {"parse": []}},
        reference=("id",),
    ),
    "slack.send_message": Service(
        does="Post to a Slack channel.",
        variables=("SLACK_BOT_TOKEN",),
        arguments={"channel": 200, "text": 40_000},
        base="https://slack.com",
        path="/api/chat.postMessage",
        body=lambda v: {"channel": v["channel"], "text": html.escape(v["text"], quote=False)},
        authorization="Bearer {SLACK_BOT_TOKEN}",
        reference=("ts",),
    ),
}


def variables(name: str) -> list[str]:
    return list(SERVICES[name].variables) if name in SERVICES else []


async def _prepare(
    name: str, given: Arguments, worker_context: WorkerToolContext, context: ToolContext
) -> Action:
    service, arguments = SERVICES[name], given.model_dump()
    values = arguments | {
        variable: http.credential(worker_context, variable) for variable in service.variables
    }
    if recipient := arguments.get("to", arguments.get("channel")):
        worker_context.note(context, target=recipient)
    base = worker_context.host.settings.get(WorkerSettings).service_urls.get(
        name.partition(".")[0], service.base
    )
    # Without `wait`, Discord answers before it has saved the message.
    url = (
        base.rstrip("/") + service.path.format_map(values)
        if service.base
        else http.with_query(service.path.format_map(values), {"wait": True})
    )
    scheme, _, secret = service.authorization.format_map(values).partition(" ")
    secret = b64encode(secret.encode()).decode() if scheme == "Basic" else secret
    headers = {"Authorization": f"{scheme} {secret}"} if scheme else {}
    request = http.as_json("POST", url, service.body(values), headers, label=call_summary(arguments))
    if service.encoding == "form":
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        request = replace(
            request, headers=headers, body=urlencode(service.body(values), errors="replace").encode()
        )

    def read(page: Page) -> ToolResult:
        """Turn the reply into a result.

        Slack reports a failure with status 200, so only a message's id proves success.
        """
        try:
            found = json.loads(page.text)
            for key in service.reference:
                found = found[key]
        except (ValueError, LookupError, TypeError):
            found = None
        if not (outcome := http.http_outcome(page, ok=found is not None)).ok:
            return as_result({"error": f"HTTP {page.status}: {page.text[:1000]}"}, outcome)
        worker_context.note(context, providerReference=str(found))
        return as_result({"status": "accepted", "id": found}, outcome)

    return http.send(worker_context, request, read)


for _name, _service in SERVICES.items():
    _fields: Json = {
        key: (str, Field(min_length=1, max_length=most)) for key, most in _service.arguments.items()
    }
    builtin(_name, _service.does, create_model("Message", __base__=Arguments, **_fields))(
        partial(_prepare, _name)
    )
