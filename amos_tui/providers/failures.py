"""Turning what went wrong into a message with the cause and the next step."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from msgspec.structs import replace

from amos_tui.config.network import advice_on, is_certificate_error
from amos_tui.config.vendors import vendor_or_custom
from amos_tui.providers.mending import mended
from amos_tui.schema.errors import Failure, ProviderError
from amos_tui.schema.jsontext import to_json
from amos_tui.schema.models import Reply, Target
from amos_tui.schema.text import one_line

_OVERFLOW = re.compile(
    r"context[_ ](length|window)[_ ]exceeded|exceed_context_size|exceeds the (available )?context"
    r"|(prompt|input)( is)? too long|prompt exceeds max(imum)? length|exceeded max context length"
    r"|input token count.*exceeds the maximum|maximum (prompt|context|allowed input) length"
    r"|reduce the length of the messages|request_too_large|exceeded model token limit"
    r"|context window exceeds limit|(longer|greater) than the (model'?s )?context length"
    r"|range of input length|input length (and `max_tokens` )?exceeds? (the )?(context|max)"
    r"|too many (total text bytes|input tokens)"
    r"|total length of all messages is too long|messages have \d+ tokens|too_many_prompt_tokens"
    r"|prompt token count of \d+ exceeds|`inputs` tokens \+ `max_new_tokens`",
    re.IGNORECASE,
)
_STALE_REASONING = re.compile(
    r"invalid_encrypted_content|encrypted content|could not decrypt|bound to a different conversation"
    r"|(invalid|corrupted) .{0,12}signature\W+(in|$)|thought.signature is (not valid|invalid)"
    r"|thinking.{0,40}blocks?.{0,60}cannot be modified|invalid `data` in `redacted_thinking`"
    r"|item '?(with id ')?rs_\w+|required 'reasoning' item",
    re.IGNORECASE,
)
ROLES_MUST_ALTERNATE = re.compile(
    r"roles must alternate|alternating roles|(must|should) alternate", re.IGNORECASE
)
_NO_IMAGES = re.compile(
    r"(?<![\w-])(images?|image_url|input_image|multi-?modal|mmproj|vision)(?![\w-])", re.IGNORECASE
)
_NO_TOOLS = re.compile(
    r"(?i)not support (tool|function)|support tool use|enable-auto-tool-choice|requires --jinja"
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|model.{0,80}(not found|not exist)|(unknown|invalid) model", re.I
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|valid API key|Incorrect API key")  # Google and xAI
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance)|billing_error|credit balance|exceeded_current_quota|budget_exceeded",
    re.IGNORECASE,
)
_FINAL_IN_STREAM = re.compile(
    r"invalid_|policy_violation|permission_error|authentication_error|[vV]alidationException"
)
_BUSY_IN_STREAM = re.compile(
    r"overloaded|rate.?limit|throttl|unavailable|capacity|slow_down|\b(429|50[23]|529)\b", re.I
)
_BUSY = (429, 502, 503, 504, *range(520, 530))
_DELAY = re.compile(
    r"(?i)(?:retry.?delay\W+|retry_after(?:_seconds)?\W+|(?:try again|retry|resets?) (?:in|after) )"
    r"((?:[\d.]+ ?[a-z]* ?){1,3})"
)


def address(target: Target) -> str:
    return urlsplit(target.base_url).netloc.rpartition("@")[2]


def rejected(
    target: Target, status: int, body: object, headers: Mapping[str, str], response_id: str = ""
) -> ProviderError:
    """Classify an error response, and add advice. Status 200 means that it arrived inside a stream."""
    error = body[0] if isinstance(body, list) and body else body
    error = (error.get("error") or error) if isinstance(error, dict) else error
    said = re.sub(
        r"\S+…$", "…", one_line(_words_of(error), 2000)
    )  # half of an echoed key would escape its mask
    facts = str(body)
    failure: Failure = "request"
    busy = False
    if "misalignment_policy_violation" in facts:
        advice = _review(error, response_id, headers.get("x-request-id", ""))
    elif status == 401 or (status == 400 and _BAD_KEY.search(facts)):
        failure, advice = "auth", f"Check the key of the connector {target.connector} (see /connector info)."
    elif status == 407:
        failure, advice = (
            "auth",
            "That is your proxy's answer. Put your user and password into its variable's address.",
        )
    elif status == 403:
        failure, advice = (
            "auth",
            f"Check the key of {target.connector}, and that its account may use {target.model}.",
        )
    elif (status == 413 and "rate_limit" in facts) or (status == 429 and "Request too large" in facts):
        advice = "That is the allowance for a minute, not the window. Lower max_output_tokens, or compact."
    elif "tool_use_failed" in facts:
        failure, advice = "outage", "Try again: the model wrote a malformed tool call."
    elif status == 402 or _NO_CREDIT.search(facts):
        failure, advice = "auth", "Add credit to that account, or choose another connector."
    elif status != 429 and _OVERFLOW.search(facts) and "rate_limit" not in facts:
        failure, advice = "overflow", "Give the model's real window with --context-window."
    elif status in (200, 400, 404, 422) and _STALE_REASONING.search(facts):
        failure, advice = "reasoning", "/context request shows what was sent."
    elif _NO_TOOLS.search(said):
        advice = (
            "AMOS works through tools, so choose a model that calls them, or start the server with them on."
        )
    elif ROLES_MUST_ALTERNATE.search(said):
        advice = "Check the server's chat template."
    elif status in (400, 404, 413, 415, 422, 500) and _NO_IMAGES.search(said.replace(target.model, "")):
        failure, advice = "image", "Choose a model that takes images."
    elif status == 413:
        failure, advice = (
            "overflow",
            "Give a smaller window with --context-window, or raise the server's limit.",
        )
    elif 300 <= status < 400:
        to = one_line(headers.get("location", "").partition("?")[0], 200)
        advice = (
            f"A key never follows a redirect{to and f' (to {to})'}, so give the final address as base_url."
        )
    elif status == 404 or (status < 500 and _UNKNOWN_MODEL.search(facts)):
        name = "deployment" if vendor_or_custom(target.vendor).cloud == "azure" else "model"
        failure, advice = (
            "model",
            f"Check the {name} name {target.model} (see /model), the address and the API.",
        )
    elif status in (408, 409, 429) or status >= 500 or (status == 200 and not _FINAL_IN_STREAM.search(facts)):
        failure, advice = "outage", "Try again shortly."
        # A 500 from a server of the user's own is more likely a fault that waiting will not mend.
        hosted = bool(vendor_or_custom(target.vendor).models)
        busy = status in _BUSY or (status == 500 and hosted) or bool(_BUSY_IN_STREAM.search(facts))
    else:
        advice = "If it is about something that was said, /rewind takes that back. /context request shows it."
    how = "failed mid-stream" if status == 200 else f"answered {status}"
    return ProviderError(
        f"{address(target)} {how}: {said.rstrip('.')}. {advice}",
        failure,
        retry_after=max(filter(None, [_retry_after(headers), _delay_in(facts)]), default=None),
        busy=busy,
        http_status=status,
        said=said,
        billable=status == 200 or "tool_use_failed" in facts,
    )


def _words_of(error: object) -> str:
    """An error's message, with that of the provider behind a router such as OpenRouter."""
    if not isinstance(error, dict):
        page = re.search(
            r"(?is)<(?:html|body).*?(?:<title>(.*?)</title>|$)", text := str(error or "no reason was given")
        )
        return f"a web page{f' ({page[1].strip()})' if page[1] else ''}" if page else text
    words = str(error.get("message") or error.get("Message") or error.get("detail") or error)
    behind = error.get("metadata")
    if isinstance(behind, dict) and (raw := behind.get("raw")):
        return f"{words.rstrip('.')}. {behind.get('provider_name') or 'The provider'} said: {raw}"
    return words


def _review(error: object, response_id: str, request_id: str) -> str:
    detail = error.get("misalignment") if isinstance(error, dict) else None
    why = detail.get("detailed_explanation") if isinstance(detail, dict) else None
    ids = ", ".join(
        f"{name} {given}" for name, given in (("response", response_id), ("request", request_id)) if given
    )
    stopped = f"It was stopped for review{f' ({ids})' if ids else ''}, and is not tried again."
    return one_line(f"{stopped} {why or ''}", 2000)


def unreachable(target: Target, error: BaseException) -> ProviderError:
    """Explain a transport error from either SDK or from its HTTP library."""
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    names = {type(cause).__name__ for cause in causes}
    if (
        names & {"ConnectError", "ConnectTimeout", "ProxyError"}
        or str(error) == "Could not get AWS credentials"
    ):
        why = one_line(str(causes[-1] if names & {"ConnectError", "ProxyError"} else error)) or "timed out"
        advice = (
            advice_on(causes[-1], target.base_url) or "Check the address, and that the server is running."
        )
        failure: Failure = "request" if is_certificate_error(causes[-1]) else "outage"
        return ProviderError(f"Cannot reach {address(target)} ({why}). {advice}", failure, billable=False)
    if "ReadTimeout" in names:
        return ProviderError(
            f"{address(target)} went silent, and the request timed out. Try again.", "outage"
        )
    return cut_short(target)


def cut_short(target: Target) -> ProviderError:
    return ProviderError(
        f"{address(target)} closed the stream before the reply was complete. Try again.", "outage"
    )


def ended_badly(target: Target, reason: str) -> ProviderError:
    """The error for a reply whose finish reason says that it failed."""
    ended = f"{address(target)} ended its reply with {one_line(reason, 80)}."
    if reason == "model_context_window_exceeded":
        return ProviderError(f"{ended} Give the model's real window with --context-window.", "overflow")
    return ProviderError(f"{ended} Try again.", "outage")


@contextmanager
def reading_stream(target: Target) -> Iterator[None]:
    """Turn the errors that a malformed event causes into ProviderError: the server is at fault, not us."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise malformed(target) from error


def malformed(target: Target) -> ProviderError:
    message = (
        f"{address(target)} sent a stream that is not of the `{target.api}` API. Check the address and API."
    )
    return ProviderError(message, "request")


def well_shaped(target: Target, assemble: Callable[[], Reply]) -> Reply:
    """The assembled reply, if it is one that can be stored and sent again."""
    with reading_stream(target):
        message = (reply := assemble()).message
        fields = (field for call in message.calls for field in (call.id, call.name, call.arguments))
        if not all(isinstance(field, str) for field in (message.text, *fields)):
            raise TypeError("not text")
        reply = replace(reply, message=mended(message))
        to_json(reply.message.native)  # raises if it could not be sent back
    return reply


def _delay_in(body: str) -> float | None:
    """The seconds that an error's body asks us to wait, as in "try again in 1m26.4s"."""
    if not (found := _DELAY.search(body)):
        return None
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|milli|m|h|)", found[1].lower())
    return sum(float(n) * {"ms": 0.001, "milli": 0.001, "m": 60, "h": 3600, "": 1}[unit] for n, unit in parts)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        wait = headers.get("retry-after", "")
        return parsedate_to_datetime(wait).timestamp() - time.time() if "," in wait else float(wait)
    except ValueError:
        return None
