"""Turning what went wrong into a message with the cause and the next step."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from amos_tui.schema.errors import Failure, ProviderError
from amos_tui.schema.jsontext import to_json
from amos_tui.schema.models import Reply, Target
from amos_tui.schema.text import one_line

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|exceeds the (available )?context|prompt is too long"
    r"|input token count.*exceeds the maximum|maximum (prompt|context) length"
    r"|reduce the length of the messages|request_too_large|exceeded model token limit"
    r"|context window exceeds limit|(longer|greater) than the (model's )?context length",
    re.IGNORECASE,
)
_NO_IMAGES = re.compile(
    r"\b(images?|image_url|input_image|multi-?modal|mmproj)\b|\bvision\b(?!-)", re.IGNORECASE
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|model.{0,80}(not found|not exist)|(unknown|invalid) model", re.I
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|valid API key|Incorrect API key")  # Google and xAI
_NO_CREDIT = re.compile(r"insufficient_quota|billing_error|credit balance", re.IGNORECASE)
_FINAL_IN_STREAM = re.compile(r"invalid_|policy_violation|permission_error|authentication_error")


def address(target: Target) -> str:
    return urlsplit(target.base_url).netloc.rpartition("@")[2]


def rejected(
    target: Target, status: int, body: object, headers: Mapping[str, str], response_id: str = ""
) -> ProviderError:
    """Classify an error response, and add advice. Status 200 means that it arrived inside a stream."""
    error = body[0] if isinstance(body, list) and body else body
    error = error.get("error", error) if isinstance(error, dict) else error
    said = one_line(str((error.get("message") if isinstance(error, dict) else None) or error), 2000)
    said = re.sub(r"\S+…$", "…", said)  # half of an echoed key would escape its mask
    facts = str(body)
    failure: Failure = "request"
    if "misalignment_policy_violation" in facts:
        advice = _review(error, response_id, headers.get("x-request-id", ""))
    elif status == 401 or (status == 400 and _BAD_KEY.search(facts)):
        failure, advice = "auth", f"Check the key of the connector {target.connector} (see /connector info)."
    elif status == 403:
        failure, advice = (
            "auth",
            f"Check the key of {target.connector}, and that its account may use {target.model}.",
        )
    elif status == 413 and "rate_limit" in facts:
        advice = "That is the allowance for a minute, not the window. Lower max_output_tokens, or compact."
    elif "tool_use_failed" in facts:
        failure, advice = "outage", "Try again: the model wrote a malformed tool call."
    elif status == 402 or _NO_CREDIT.search(facts):
        failure, advice = "auth", "Add credit to that account, or choose another connector."
    elif status != 429 and _OVERFLOW.search(facts) and "rate_limit" not in facts:
        failure, advice = "overflow", "Give the model's real window with --context-window."
    elif status in (400, 404, 413, 415, 422, 500) and _NO_IMAGES.search(said.replace(target.model, "")):
        failure, advice = "image", "Choose a model that takes images."
    elif 300 <= status < 400:
        advice = "A key never follows a redirect, so give the final address as base_url."
    elif status == 404 or (status < 500 and _UNKNOWN_MODEL.search(facts)):
        failure, advice = (
            "model",
            f"Check the model name {target.model} (see /model), the address and the API.",
        )
    elif status in (408, 409, 429) or status >= 500 or (status == 200 and not _FINAL_IN_STREAM.search(facts)):
        failure, advice = "outage", "Try again shortly."
    else:
        advice = "The exact request is in the Context view (F2)."
    how = "failed mid-stream" if status == 200 else f"answered {status}"
    return ProviderError(
        f"{address(target)} {how}: {said.rstrip('.')}. {advice}",
        failure,
        retry_after=_retry_after(headers),
        billable=status == 200 or "tool_use_failed" in facts,
    )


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
    if names & {"ConnectError", "ConnectTimeout"}:
        why = one_line(str(causes[-1])) or "timed out"
        message = (
            f"Cannot reach {address(target)} ({why}). Check the address, and that the server is running."
        )
        return ProviderError(message, "outage", billable=False)
    if "ReadTimeout" in names:
        return ProviderError(
            f"{address(target)} went silent, and the request timed out. Try again.", "outage"
        )
    return cut_short(target)


def cut_short(target: Target) -> ProviderError:
    return ProviderError(
        f"{address(target)} closed the stream before the reply was complete. Try again.", "outage"
    )


@contextmanager
def reading_stream(target: Target) -> Iterator[None]:
    """Turn the errors that a malformed event causes into ProviderError: the server is at fault, not us."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        message = f"{address(target)} sent a stream that is not of the `{target.api}` API. Check the address and API."
        raise ProviderError(message, "request") from error


def well_shaped(target: Target, assemble: Callable[[], Reply]) -> Reply:
    """The assembled reply, if it is one that can be stored and sent again."""
    with reading_stream(target):
        message = (reply := assemble()).message
        fields = (field for call in message.calls for field in (call.id, call.name, call.arguments))
        if not all(isinstance(field, str) for field in (message.text, *fields)):
            raise TypeError("not text")
        to_json(message.native and message.native.blocks)  # raises if it could not be sent back
    return reply


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        wait = headers.get("retry-after", "")
        return parsedate_to_datetime(wait).timestamp() - time.time() if "," in wait else float(wait)
    except ValueError:
        return None
