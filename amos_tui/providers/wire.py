"""What the three formats share when they write a request or read a reply."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from amos_tui.config.vendors import family_of, vendor_or_custom
from amos_tui.schema.jsontext import JsonError, from_json, to_json
from amos_tui.schema.messages import Image, Message, ToolCall
from amos_tui.schema.models import Target
from amos_tui.schema.values import Json


def opening(envelope: Json, list_name: str) -> bytes:
    """The body up to its first message. The list comes last, so that a request extends the one before."""
    return to_json(envelope | {list_name: []})[: -len(b"]}")]


def part(message: Json) -> bytes:
    """One message of a request's body."""
    return to_json(message)


def arguments_text(call: ToolCall) -> str:
    """A call's arguments to send back, or `{}` if they are not a JSON object.

    Servers refuse a history that holds broken arguments. The call's result says what was wrong.
    """
    try:
        return call.arguments if isinstance(from_json(call.arguments), dict) else "{}"
    except JsonError:  # as strict as they are about NaN and half an emoji
        return "{}"


def within_limit(tokens: int, target: Target) -> int:
    """Cap `tokens` at the model's maximum output, since asking for more is an error."""
    return min(tokens, family_of(target.vendor, target.model).max_output or tokens)


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def images_after_results(messages: Iterable[Message]) -> Iterator[Message]:
    """Add a user message for each tool result's images, after the reply's last result.

    Most servers take only text as a tool's result.
    """
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        run = list(group)
        yield from run
        for result in run if are_results else ():
            if result.images:
                yield Message(
                    role="user", text=f"The image of the result {result.text}", images=result.images
                )


def own_blocks(message: Message, target: Target) -> Sequence[Json]:
    """A reply's opaque blocks, if this target made them. On a user's message they are a compaction."""
    return message.native.blocks if message.native and message.native.owner == target.owner else ()


def _dig(holder: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder


def count(holder: Any, *path: str) -> int | None:
    """A reported token count. A missing, null or malformed one is unknown."""
    found = _dig(holder, path)
    return found if type(found) is int and 0 <= found < 2**53 else None


def _dollars(holder: Any, *path: str) -> float | None:
    found = _dig(holder, path)
    return float(found) if isinstance(found, int | float) and 0 <= found < 2**53 else None


def reported_cost(usage: Any, target: Target) -> float | None:
    """A call's cost in USD, from a vendor that is known to report it in that currency."""
    quirks = vendor_or_custom(target.vendor).quirks
    if ticks := count(usage, "cost_in_usd_ticks"):  # xAI's
        return ticks / 1e10
    if "plain_responses" in quirks:
        return _dollars(usage, "cost", "total_cost")
    cost = _dollars(usage, "cost") if "router_fields" in quirks else None
    if cost is not None and usage.get("is_byok"):  # then `cost` is only the router's fee
        upstream = _dollars(usage, "cost_details", "upstream_inference_cost")
        return None if upstream is None else cost + upstream
    return cost
