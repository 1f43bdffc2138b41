"""Chat Completions: a request in each vendor's dialect."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from msgspec.structs import replace

from amos_tui.config.vendors import Quirk, vendor_or_custom
from amos_tui.providers.adjustments import Adjustments
from amos_tui.providers.chat_reply import TAGGED, THINKING, ChatReplyBuilder
from amos_tui.providers.failures import well_shaped
from amos_tui.providers.mending import CALL_EXTRAS
from amos_tui.providers.tool_schemas import for_google
from amos_tui.providers.transport import Transport
from amos_tui.providers.wire import (
    arguments_text,
    data_url,
    images_after_results,
    opening,
    own_blocks,
    part,
)
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Message
from amos_tui.schema.models import ModelRequest, Reply, Target, WireRequest
from amos_tui.schema.ports import StreamSink
from amos_tui.schema.values import Json, plain

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_BRIDGE = {"role": "assistant", "content": "I have the results."}
_GO_ON = {"role": "user", "content": "Go on."}
_LONGEST_ID = 40  # OpenAI's limit


class ChatProvider:
    """The provider for the Chat Completions API."""

    def __init__(self, transport: Transport) -> None:
        self.transport, self._adjustments = transport, Adjustments()

    def encode(self, request: ModelRequest, target: Target) -> WireRequest:
        vendor, adjustments = vendor_or_custom(target.vendor), self._adjustments
        request = replace(request, tools=adjustments.offered(request.tools, target))
        if vendor.max_tools and len(request.tools) > vendor.max_tools:
            raise UsageError(
                f"{vendor.label} takes at most {vendor.max_tools} tools, and {len(request.tools)} are offered. "
                "Switch some off with /tool disable."
            )
        parts = [part({"role": "system", "content": request.instructions})]
        history = _history(request.messages, target, vendor.quirks)
        parts += map(part, _in_turn(history) if target.model in adjustments.alternating else history)
        envelope = _envelope(request, target, vendor.quirks, adjustments.output_cap(target))
        return WireRequest(path="/chat/completions", opening=opening(envelope, "messages"), parts=parts)

    async def stream(self, wire: WireRequest, target: Target, sink: StreamSink) -> Reply:
        builder = ChatReplyBuilder(sink, target)
        with self._adjustments.learning(wire, target):
            await self.transport.send(wire, target, builder.feed)
        return well_shaped(target, builder.reply)

    async def close(self) -> None:
        await self.transport.close()


def _envelope(request: ModelRequest, target: Target, quirks: Sequence[Quirk], cap: int | None) -> Json:
    envelope: Json = {"model": target.model, "stream": True}
    if "publisher_prefix" in quirks and "/" not in target.model:
        envelope["model"] = f"google/{target.model}"
    if "no_stream_options" not in quirks:
        envelope["stream_options"] = {"include_usage": True}
    if request.tools:
        tools = map(for_google, request.tools) if _is_gemini(target, quirks) else request.tools
        envelope["tools"] = [{"type": "function", "function": plain(tool)} for tool in tools]
        if not request.allow_calls:
            envelope["tool_choice"] = "none"
    if cap:
        envelope["max_completion_tokens" if "openai_fields" in quirks else "max_tokens"] = cap
    if "openai_fields" in quirks and request.cache_key:
        envelope["prompt_cache_key"] = request.cache_key
    if "router_fields" in quirks:
        envelope["plugins"] = [{"id": "context-compression", "enabled": False}]  # it cuts the prompt's middle
        if target.model.startswith("anthropic/"):
            envelope["cache_control"] = {"type": "ephemeral"}
        if target.effort:
            envelope["reasoning"] = {"effort": target.effort}
    elif target.effort:
        envelope["reasoning_effort"] = target.effort
    return envelope


def _is_gemini(target: Target, quirks: Sequence[Quirk]) -> bool:
    return "google_shapes" in quirks or (
        "router_fields" in quirks and target.model.startswith("google/gemini")
    )


def _history(messages: Sequence[Message], target: Target, quirks: Sequence[Quirk]) -> Iterator[Json]:
    short, bridged = "short_call_ids" in quirks, "no_user_after_tool" in quirks
    before = ""
    for message in images_after_results(messages):
        if message.role == "tool":
            yield {"role": "tool", "content": message.text, "tool_call_id": _call_id(message.call_id, short)}
        elif message.role == "assistant":
            yield _reply(message, target, quirks)
        else:
            if bridged and before == "tool":
                yield _BRIDGE
            yield {"role": "user", "content": _with_pictures(message) if message.images else message.text}
        before = message.role


def _in_turn(history: Iterator[Json]) -> list[Json]:
    """The history for a chat template that wants user and assistant in turn. It counts no call or result."""
    joined: list[Json] = []
    due = "user"
    for message in history:
        role = message["role"]
        speaks = role == "user" or (role == "assistant" and "tool_calls" not in message)
        if joined and joined[-1]["role"] == role != "tool" and "tool_calls" not in joined[-1]:
            earlier = joined.pop()["content"]
            message = message | {"content": _together(earlier, message["content"])}
            due = role
        elif speaks and role != due:
            joined.append(_BRIDGE if due == "assistant" else _GO_ON)
        if role == "assistant" and not speaks and due == "user":
            joined.append(_GO_ON)
            due = "assistant"
        joined.append(message)
        due = due if not speaks else "assistant" if role == "user" else "user"
    return joined


def _together(one: str | list[Json], other: str | list[Json]) -> str | list[Json]:
    if isinstance(one, str) and isinstance(other, str):
        return f"{one}\n\n{other}"
    return [*_as_parts(one), *_as_parts(other)]


def _as_parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] * bool(content) if isinstance(content, str) else content


def _with_pictures(message: Message) -> list[Json]:
    pictures = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    return [{"type": "text", "text": message.text}, *pictures]


def _reply(message: Message, target: Target, quirks: Sequence[Quirk]) -> Json:
    encoded: Json = {"role": "assistant", "content": message.text}
    if "reasoning_required" in quirks:
        encoded["reasoning_content"] = " "  # Moonshot takes an empty one for missing
    if "google_shapes" in quirks and message.calls and not message.text.strip():
        del encoded["content"]
    for block in own_blocks(message, target):
        encoded |= block
    extras = encoded.pop(CALL_EXTRAS, ())
    if tagged := encoded.pop(TAGGED, ""):
        encoded["content"] = tagged + message.text
    if thinking := encoded.pop(THINKING, ""):
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}
        encoded["content"] = [thought, *_as_parts(message.text)]
    if message.calls:
        encoded["tool_calls"] = calls = [
            {
                "id": _call_id(call.id, "short_call_ids" in quirks),
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_text(call)},
            }
            for call in message.calls
        ]
        for call, extra in zip(calls, extras, strict=False):
            if extra:
                call["extra_content"] = extra
        if "thought_signatures" in quirks:
            calls[0].setdefault("extra_content", _UNSIGNED)
    return encoded


def _call_id(given: str, short: bool) -> str:
    """A tool call's id in a form that the vendor accepts.

    The stored id stays as it is. The one sent is derived from it alone, so the cached prefix holds.
    """
    if short and not (len(given) == 9 and given.isascii() and given.isalnum()):
        return sha256(given.encode()).hexdigest()[:9]
    return given if len(given) <= _LONGEST_ID else f"call_{sha256(given.encode()).hexdigest()[:24]}"
