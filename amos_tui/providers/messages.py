"""Anthropic Messages."""

import re
from hashlib import sha256
from itertools import groupby

import msgspec

from amos_tui.config.vendors import family_of, vendor_or_custom
from amos_tui.providers.adjustments import Adjustments
from amos_tui.providers.failures import cut_short, ended_badly, well_shaped
from amos_tui.providers.tool_schemas import for_anthropic
from amos_tui.providers.transport import WHOLE, Transport
from amos_tui.providers.wire import arguments_text, count, opening, own_blocks, part
from amos_tui.schema.jsontext import to_json
from amos_tui.schema.messages import Message, Native, ToolCall
from amos_tui.schema.models import ModelRequest, Reply, Stop, Target, Usage, WireRequest
from amos_tui.schema.ports import StreamSink
from amos_tui.schema.values import Json

COMPACTION_BETA = (("anthropic-beta", "compact-2026-09-04"),)
_CACHE = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "refusal": "refusal",
    "sensitive": "refusal",
    "pause_turn": "pause",
}
_FAILURES = (
    "model_context_window_exceeded",
    "schema_enforcement_failed",
    "server_timeout",
    "network_error",
    "error",
)


class MessagesProvider:
    """The provider for Anthropic's Messages API."""

    def __init__(self, transport: Transport) -> None:
        self.transport, self._adjustments = transport, Adjustments()

    def encode(self, request: ModelRequest, target: Target) -> WireRequest:
        """Encode a request, leaving out thinking blocks whose prefix has changed.

        A thinking block is bound to everything before it. It goes back only after the very bytes that it
        first followed, so no edit of history, tools or instructions can invalidate a request.
        """
        prefix: Json = {"system": [{"type": "text", "text": request.instructions, "cache_control": _CACHE}]}
        if tools := self._adjustments.offered(request.tools, target):
            prefix["tools"] = list(map(for_anthropic, tools))
        binding, parts = sha256(to_json(prefix)), []
        # A compaction must come first, and as the model's own words.
        condensed = [m for m in request.messages if m.native and m.role == "user" and own_blocks(m, target)][
            -1:
        ]
        history = (
            [*condensed, *(m for m in request.messages if m not in condensed)]
            if condensed
            else request.messages
        )
        for from_model, group in groupby(history, lambda m: m.role == "assistant" or m in condensed):
            if from_model:
                before = binding.hexdigest()
                content = [block for message in group for block in _reply_blocks(message, target, before)]
            else:
                content = [block for message in group for block in _user_blocks(message)]
            parts.append(part({"role": "assistant" if from_model else "user", "content": content}))
            binding.update(parts[-1])
        envelope: Json = {
            "model": target.model,
            "stream": True,
            "max_tokens": self._adjustments.output_cap(target),
        }
        if "cache_marks_on_blocks" not in vendor_or_custom(target.vendor).quirks:
            envelope["cache_control"] = _CACHE  # marks the last block, so no earlier message ever changes
        elif parts and not from_model:
            parts[-1] = part(
                {"role": "user", "content": [*content[:-1], content[-1] | {"cache_control": _CACHE}]}
            )
        if tools and not request.allow_calls:
            envelope["tool_choice"] = {"type": "none"}
        return WireRequest(
            path="/v1/messages",
            opening=opening(envelope | _thinking(target) | prefix, "messages"),
            parts=parts,
            binding=binding.hexdigest(),
            headers=COMPACTION_BETA if condensed else (),
        )

    async def stream(self, wire: WireRequest, target: Target, sink: StreamSink) -> Reply:
        builder = ReplyBuilder(sink)
        with self._adjustments.learning(wire, target):
            await self.transport.send(wire, target, builder.feed)
        return well_shaped(target, lambda: builder.reply(target, wire.binding))

    async def close(self) -> None:
        await self.transport.close()


def _thinking(target: Target) -> Json:
    """The request's fields for thinking and effort.

    A model that thinks by default shows its thinking only if asked. Some older ones take an effort alone.
    """
    family, summarized = family_of(target.vendor, target.model), {"type": "adaptive", "display": "summarized"}
    if target.effort == "none":
        return {"thinking": {"type": "disabled"}}
    if not target.effort:
        return {"thinking": summarized} if "reasoning" in family.features else {}
    adaptive = not family.features or any(feature.startswith("reasoning") for feature in family.features)
    return {"output_config": {"effort": target.effort}} | ({"thinking": summarized} if adaptive else {})


def _tool_id(call_id: str) -> str:
    valid = re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call_id)
    return call_id if valid else f"toolu_{sha256(call_id.encode()).hexdigest()[:24]}"


def _tool_use(call: ToolCall) -> Json:
    arguments = msgspec.Raw(arguments_text(call))
    return {"type": "tool_use", "id": _tool_id(call.id), "name": call.name, "input": arguments}


def _user_blocks(message: Message) -> list[Json]:
    blocks: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}
        for image in message.images
    ]
    blocks.append({"type": "text", "text": message.text})
    if message.role != "tool":
        return blocks
    content = blocks if message.images else message.text
    result: Json = {"type": "tool_result", "tool_use_id": _tool_id(message.call_id), "content": content}
    return [result | {"is_error": True} if message.failed else result]


def _reply_blocks(message: Message, target: Target, before: str) -> list[Json]:
    if message.role == "user":
        return list(own_blocks(message, target))
    if message.native and message.native.bound_to == before and (blocks := own_blocks(message, target)):
        calls = iter(message.calls)
        return [_tool_use(next(calls)) if block["type"] == "tool_use" else block for block in blocks]
    text: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    return [*text, *map(_tool_use, message.calls)]


class ReplyBuilder:
    """Builds a reply from Messages events, passing text and usage to the sink as they arrive."""

    def __init__(self, sink: StreamSink) -> None:
        self.sink = sink
        self.blocks: dict[int, Json] = {}
        self.pieces: dict[tuple[int, str], list[str]] = {}
        self.reported: Json = {}
        self.stop_reason: str | None = None
        self.stop_details: Json = {}
        self.stopped = False

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta" if name := _DELTA_FIELDS.get(event["delta"]["type"]):
                piece = event["delta"][name]
                self.pieces.setdefault((event["index"], name), []).append(piece)
                if name == "text":
                    self.sink.add_text(piece)
                elif name == "thinking":
                    self.sink.add_reasoning(piece)
            case "content_block_start":
                self.blocks[event["index"]] = block = dict(event["content_block"])
                if block.get("type") == "tool_use" and block.get("name"):
                    self.sink.begin_call(block["name"])
            case "message_start":
                self.sink.model = event["message"].get("model")
                # Its output count is only a first token or so. The real one comes with the end.
                self._report((event["message"].get("usage") or {}) | {"output_tokens": None})
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
                self.stop_details = event["delta"].get("stop_details") or self.stop_details
                self._report(event.get("usage") or {})
            case "message_stop":
                self.stopped = True
            case "content_block_delta" if event["delta"]["type"] == "compaction_delta":
                given = {name: piece for name, piece in event["delta"].items() if piece and name != "type"}
                self.blocks[event["index"]] |= given
            case kind if kind == WHOLE:
                self._whole(event["body"])

    def _whole(self, message: Json) -> None:
        self.blocks, self.stopped = dict(enumerate(message["content"])), True
        self.sink.model, self.stop_reason = message.get("model"), message.get("stop_reason")
        self.stop_details = message.get("stop_details") or {}
        self._report(message.get("usage") or {})
        for block in message["content"]:
            if block["type"] == "text":
                self.sink.add_text(block["text"])
            elif block["type"] == "thinking":
                self.sink.add_reasoning(block["thinking"])

    def _report(self, usage: Json) -> None:
        """Update the sink's usage. Anthropic counts cached input separately, so the prompt is the sum."""
        self.reported |= {name: figure for name, figure in usage.items() if figure is not None}
        fresh, read = self._total("input_tokens"), self._total("cache_read_input_tokens")
        written = self._total("cache_creation_input_tokens")
        self.sink.usage = Usage(
            input=None if fresh is None else fresh + (read or 0) + (written or 0),
            output=self._total("output_tokens"),
            cache_read=read,
            cache_write=written,
            reasoning=count(self.reported, "output_tokens_details", "thinking_tokens"),
        )

    def _total(self, name: str) -> int | None:
        """One usage figure, plus the tokens of any compaction, which the top-level figures leave out."""
        passes = [one for one in self.reported.get("iterations", ()) if one["type"] == "compaction"]
        known = [figure for one in (self.reported, *passes) if (figure := count(one, name)) is not None]
        return sum(known) if known else None

    def finished_blocks(self, target: Target) -> list[Json]:
        if not self.stopped or any(index not in self.blocks for index, _ in self.pieces):
            raise cut_short(target)
        for (index, name), pieces in self.pieces.items():
            self.blocks[index][name] = (self.blocks[index].get(name) or "") + "".join(pieces)
        return [b for b in self.blocks.values() if b["type"] != "text" or b.get("text", "").strip()]

    def reply(self, target: Target, binding: str) -> Reply:
        blocks = self.finished_blocks(target)
        if self.stop_reason in _FAILURES:
            raise ended_badly(target, self.stop_reason)
        calls = tuple(
            ToolCall(
                id=block.get("id") or "",
                name=block.get("name") or "",
                arguments=block.pop("partial_json", "") or to_json(block.get("input") or {}).decode(),
            )
            for block in blocks
            if block.get("type") == "tool_use"
        )
        thought = any(block.get("type") in _THINKING for block in blocks)
        message = Message(
            role="assistant",
            text="".join(block["text"] for block in blocks if block.get("type") == "text"),
            calls=calls,
            native=Native(owner=target.owner, blocks=tuple(blocks), bound_to=binding) if thought else None,
        )
        why = self.stop_details.get("explanation") or self.stop_details.get("category") or ""
        return Reply(message=message, stop=_STOPS.get(self.stop_reason or "", "end"), why=str(why))
