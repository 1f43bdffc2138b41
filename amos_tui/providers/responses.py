"""OpenAI Responses, with nothing stored on the server."""

from collections.abc import Iterator
from hashlib import sha256

from amos_tui.config.vendors import family_of, vendor_or_custom
from amos_tui.providers.adjustments import Adjustments
from amos_tui.providers.failures import cut_short, rejected, well_shaped
from amos_tui.providers.transport import WHOLE, Transport
from amos_tui.providers.wire import (
    arguments_text,
    count,
    data_url,
    images_after_results,
    opening,
    own_blocks,
    part,
    reported_cost,
)
from amos_tui.schema.messages import Message, Native, ToolCall, ToolSchema
from amos_tui.schema.models import ModelRequest, Reply, Stop, Target, Usage, WireRequest
from amos_tui.schema.ports import StreamSink
from amos_tui.schema.values import Json

LEAST_OUTPUT_TOKENS = 16
_REPLAYED = ("reasoning", "message", "function_call")
_CACHE_FIELDS = {  # by whether the API is plain
    False: ("cached_tokens", "cache_write_tokens"),
    True: ("cache_read_input_tokens", "cache_creation_input_tokens"),
}


class ResponsesProvider:
    """The provider for the Responses API."""

    def __init__(self, transport: Transport) -> None:
        self.transport, self._adjustments = transport, Adjustments()

    def encode(self, request: ModelRequest, target: Target) -> WireRequest:
        plain = _is_plain(target)
        envelope: Json = {"model": target.model, "stream": True, "store": False}
        envelope["instructions"] = request.instructions
        if tools := self._adjustments.offered(request.tools, target):
            envelope["tools"] = list(map(function_tool, tools))
            if not request.allow_calls:
                envelope["tool_choice"] = "none"
        envelope |= output_limit(self._adjustments.output_cap(target))
        reasoning = {"effort": target.effort} if target.effort else {}
        if not plain:
            envelope["include"] = ["reasoning.encrypted_content"]
            if request.cache_key:
                envelope["prompt_cache_key"] = request.cache_key
            if self._adjustments.summaries and (
                target.effort or "reasoning" in family_of(target.vendor, target.model).features
            ):
                reasoning["summary"] = "auto"
        if reasoning:
            envelope["reasoning"] = reasoning
        parts = [
            part(item)
            for message in images_after_results(request.messages)
            for item in _items(message, target, plain)
        ]
        return WireRequest(path="/responses", opening=opening(envelope, "input"), parts=parts)

    async def stream(self, wire: WireRequest, target: Target, sink: StreamSink) -> Reply:
        builder = ReplyBuilder(sink, target)
        with self._adjustments.learning(wire, target):
            await self.transport.send(wire, target, builder.feed)
        return well_shaped(target, builder.reply)

    async def close(self) -> None:
        await self.transport.close()


def function_tool(tool: ToolSchema) -> Json:
    described = {"type": "function", "name": tool.name, "description": tool.description}
    return described | {
        "parameters": tool.parameters,
        "strict": False,
    }  # strict makes every argument required


def output_limit(cap: int | None) -> Json:
    return {"max_output_tokens": max(LEAST_OUTPUT_TOKENS, cap)} if cap else {}


def user_item(message: Message) -> Json:
    pictures = [{"type": "input_image", "image_url": data_url(i), "detail": "auto"} for i in message.images]
    return {
        "type": "message",
        "role": "user",
        "content": [{"type": "input_text", "text": message.text}, *pictures],
    }


def _is_plain(target: Target) -> bool:
    return "plain_responses" in vendor_or_custom(target.vendor).quirks


def _items(message: Message, target: Target, plain: bool) -> Iterator[Json]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": _call_id(message.call_id), "output": message.text}
    elif message.role == "user":
        yield from own_blocks(message, target) or (user_item(message),)
    elif not plain and (blocks := own_blocks(message, target)):
        calls = iter(message.calls)
        for block in blocks:
            yield block | _call_item(next(calls)) if block["type"] == "function_call" else block
    else:
        if message.text.strip():
            content = message.text if plain else [{"type": "output_text", "text": message.text}]
            yield {"type": "message", "role": "assistant", "content": content}
        signed = {b.get("call_id"): b.get("thought_signature") for b in own_blocks(message, target)}
        for call in message.calls:  # Perplexity takes back a call's signature, and nothing else of its output
            yield _call_item(call) | ({"thought_signature": signed[call.id]} if signed.get(call.id) else {})


def _call_id(given: str) -> str:
    """A tool call's id, hashed if over OpenAI's 64 characters. Some gateways pack a signature into it."""
    return given if len(given) <= 64 else f"call_{sha256(given.encode()).hexdigest()[:24]}"


def _call_item(call: ToolCall) -> Json:
    return {
        "type": "function_call",
        "call_id": _call_id(call.id),
        "name": call.name,
        "arguments": arguments_text(call),
    }


class ReplyBuilder:
    """Builds a reply from Responses events, passing text and usage to the sink as they arrive."""

    def __init__(self, sink: StreamSink, target: Target) -> None:
        self.sink, self.target = sink, target
        self.items: list[Json] = []  # from `output_item.done`: the copy in `.added` may be partial
        self.response: Json | None = None
        self.id = ""

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self.sink.add_text(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.sink.add_reasoning(event["delta"])
            case "response.reasoning_summary_part.done":
                self.sink.add_reasoning("\n\n")
            case "response.output_item.added" if tool := (event.get("item") or {}).get("name"):
                self.sink.begin_call(tool)
            case "response.output_item.done":
                self.items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._ended(event["response"])
            case "response.failed":
                self._ended(event["response"])
                raise rejected(self.target, 200, event["response"].get("error"), {}, self.id)
            case "error":
                raise rejected(self.target, 200, event, {}, self.id)
            case "response.created":
                self.id = event["response"].get("id") or ""
            case kind if kind == WHOLE:
                self._ended(event["body"])
                self.items = event["body"]["output"]
                self.sink.add_text(self.reply().message.text)

    def _ended(self, response: Json) -> None:
        self.response, self.sink.model, usage = response, response.get("model"), response.get("usage")
        self.id = response.get("id") or self.id
        details = usage.get("input_tokens_details") if isinstance(usage, dict) else None
        read, written = _CACHE_FIELDS[_is_plain(self.target)]
        self.sink.usage = Usage(
            input=count(usage, "input_tokens"),
            output=count(usage, "output_tokens"),
            cache_read=count(details, read),
            cache_write=count(details, written),
            reasoning=count(usage, "output_tokens_details", "reasoning_tokens"),
            cost=reported_cost(usage, self.target),
        )

    def reply(self) -> Reply:
        if self.response is None:
            raise cut_short(self.target)
        kinds = _REPLAYED[1:] if _is_plain(self.target) else _REPLAYED
        items = [
            item for item in self.items or self.response.get("output") or () if item.get("type") in kinds
        ]
        while items and items[-1].get("type") == "reasoning":
            items.pop()  # the API refuses reasoning without the item that it led to
        pieces = [
            piece for item in items if item.get("type") == "message" for piece in item.get("content") or ()
        ]
        calls = tuple(
            ToolCall(
                id=item.get("call_id") or "",
                name=item.get("name") or "",
                arguments=item.get("arguments") or "",
            )
            for item in items
            if item.get("type") == "function_call"
        )
        opaque = any(
            item["type"] == "reasoning" or item.get("phase") or item.get("thought_signature")
            for item in items
        )
        message = Message(
            role="assistant",
            text="\n\n".join(piece.get("text") or piece.get("refusal") or "" for piece in pieces),
            calls=calls,
            native=Native(owner=self.target.owner, blocks=tuple(items)) if opaque else None,
        )
        reason = (self.response.get("incomplete_details") or {}).get("reason")
        refused = reason == "content_filter" or any(piece.get("type") == "refusal" for piece in pieces)
        cut = self.response.get("status") == "incomplete" and reason != "steered"
        stop: Stop = "refusal" if refused else "length" if cut else "end"
        why = " ".join(piece["refusal"] for piece in pieces if piece.get("refusal"))
        return Reply(
            message=message, stop=stop, why=why or ("Its content filter stopped it." if refused else "")
        )
