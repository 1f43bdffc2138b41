"""Chat Completions: putting a reply together from chunks, however a vendor cuts them."""

from dataclasses import dataclass, field
from typing import Any

from amos_tui.config.vendors import vendor_or_custom
from amos_tui.providers.failures import cut_short, ended_badly, rejected
from amos_tui.providers.mending import CALL_EXTRAS
from amos_tui.providers.think_tags import TaggedText
from amos_tui.providers.transport import DONE, WHOLE
from amos_tui.providers.wire import count, reported_cost
from amos_tui.schema.jsontext import to_json
from amos_tui.schema.messages import Message, Native, ToolCall
from amos_tui.schema.models import Reply, Stop, Target, Usage
from amos_tui.schema.ports import StreamSink
from amos_tui.schema.values import Json

TAGGED, THINKING = (
    "tagged_thought",
    "thinking_parts",
)  # in a native block: reasoning that goes back as content
_STOPS: dict[str, Stop] = {  # any other finish reason is a failure
    **dict.fromkeys(
        ("stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "complete", "completed"), "end"
    ),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "end"),
    **dict.fromkeys(("length", "model_length", "max_tokens"), "length"),
    **dict.fromkeys(
        ("content_filter", "content_filtered", "sensitive", "refusal", "guardrail_intervened"), "refusal"
    ),
    **dict.fromkeys(("safety", "recitation", "prohibited_content", "blocklist", "spii"), "refusal"),
}
_CACHED = (("prompt_tokens_details", "cached_tokens"), ("prompt_cache_hit_tokens",), ("cached_tokens",))
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_STREAMED_DETAILS = {"reasoning.text": "text", "reasoning.summary": "summary"}


@dataclass
class _Call:
    index: int | None
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json | None = None

    @property
    def is_complete(self) -> bool:
        if not (self.arguments and self.arguments[-1].endswith("}")):
            return False
        return bool(ToolCall(id="", name="", arguments="".join(self.arguments)).parsed())


class ChatReplyBuilder:
    """Builds a reply from streamed chunks, passing text and usage to the sink as they arrive."""

    def __init__(self, sink: StreamSink, target: Target) -> None:
        self.sink, self.target = sink, target
        self.quirks = vendor_or_custom(target.vendor).quirks
        self.text = TaggedText(sink)
        self.thinking: list[str] = []  # Mistral's
        self.reasoning: dict[str, list[str]] = {}  # by the field that it came in, and goes back in
        self.details: list[tuple[Json, list[str]]] = []  # OpenRouter's blocks, each with its pieces of text
        self.calls: list[_Call] = []
        self.finish: str | None = None
        self.refusal: list[str] = []

    def feed(self, chunk: Json) -> None:
        if chunk.get("type") == DONE and self.sink.usage.output:
            self.finish = self.finish or "stop"  # some servers give no finish reason
        if chunk.get("type") == WHOLE:
            chunk = chunk["body"]
            (choice,) = chunk["choices"]
            choice |= {"delta": choice["message"], "finish_reason": choice.get("finish_reason") or "stop"}
        self.sink.model = chunk.get("model") or self.sink.model
        if usage := chunk.get("usage") or ("x_groq" in chunk and chunk["x_groq"].get("usage")):
            self.sink.usage = self._usage(usage)
        for choice in chunk.get("choices") or ():
            if choice.get("error"):
                raise rejected(self.target, 200, choice["error"], {})
            self.finish = choice.get("finish_reason") or self.finish
            delta = choice.get("delta") or {}
            if content := delta.get("content"):
                self._content(content)
            if len(delta) > 1 or not content:
                self._rest(delta)

    def reply(self) -> Reply:
        if not self.finish:
            raise cut_short(self.target)
        if not (stop := _STOPS.get(self.finish.lower().partition(":")[0])):
            raise ended_badly(self.target, self.finish)
        text = self.text.finish()
        calls = tuple(ToolCall(id=c.id, name=c.name, arguments="".join(c.arguments)) for c in self.calls)
        # Most servers want reasoning back within a tool loop, and ignore it after the answer.
        kept = self._opaque() if calls or "reasoning_required" in self.quirks else {}
        kept |= {THINKING: "".join(self.thinking)} if self.thinking else {}
        native = Native(owner=self.target.owner, blocks=(kept,)) if kept else None
        message = Message(role="assistant", text=text, calls=calls, native=native)
        why = "".join(self.refusal) or (f"Its finish reason was {self.finish}." if stop == "refusal" else "")
        return Reply(message=message, stop="refusal" if why else stop, why=why)

    def _usage(self, usage: Json) -> Usage:
        prompt, output, total = (count(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
        thought = count(usage, "completion_tokens_details", "reasoning_tokens")
        if prompt is not None and output is not None and total and total > prompt + output:
            output, thought = total - prompt, total - prompt - output  # Gemini and xAI count reasoning apart
        cached = (count(usage, *path) for path in _CACHED)
        return Usage(
            input=prompt,
            output=output,
            cache_read=max((figure for figure in cached if figure is not None), default=None),
            cache_write=count(usage, "prompt_tokens_details", "cache_write_tokens"),
            reasoning=thought,
            cost=reported_cost(usage, self.target),
        )

    def _content(self, content: Any) -> None:
        if isinstance(content, str):
            self.text.add(content)
            return
        for part in content:  # Mistral's reasoning models
            if part["type"] == "text":
                self._content(part["text"])
            elif part["type"] == "thinking":
                self.thinking.append("".join(inner.get("text", "") for inner in part["thinking"]))
                self.sink.add_reasoning(self.thinking[-1])

    def _rest(self, delta: Json) -> None:
        if refusal := delta.get("refusal"):
            self.refusal.append(refusal)
            self._content(refusal)
        for name in _REASONING_FIELDS:
            if thought := delta.get(name):
                self.reasoning.setdefault(name, []).append(thought)
                self.sink.add_reasoning(thought)
                break
        for detail in delta.get("reasoning_details") or ():
            self._detail(detail)
        for piece in delta.get("tool_calls") or ():
            call, function = self._call_for(piece), piece.get("function") or {}
            if not call.name and function.get("name"):
                call.name = function["name"]
                self.sink.begin_call(call.name)
            call.extra = piece.get("extra_content") or call.extra
            arguments = function.get("arguments") or ""
            arguments = arguments if isinstance(arguments, str) else to_json(arguments).decode()
            if arguments.startswith("{") and call.is_complete:  # another, under the same index and id
                self.calls.append(call := _Call(call.index, call.id, function.get("name") or call.name))
            call.arguments += filter(None, [arguments])
        if self.calls and (extra := delta.get("extra_content")):
            self.calls[0].extra = self.calls[0].extra or extra

    def _detail(self, detail: Json) -> None:
        """Merge a piece of OpenRouter's `reasoning_details` into its block.

        A block's text comes in pieces, and its signature last. It must go back as one block.
        """
        name = _STREAMED_DETAILS.get(detail.get("type", ""))
        last = self.details[-1][0] if self.details else {}
        if not name or any(last.get(key) != detail.get(key) for key in ("type", "index")):
            self.details.append(({}, []))
        block, pieces = self.details[-1]
        block |= {key: given for key, given in detail.items() if given or key not in block}
        if name:
            pieces.append(detail.get(name) or "")

    def _call_for(self, piece: Json) -> _Call:
        """The tool call that a streamed piece continues or starts.

        Some servers omit the index, some the id, and some give every call index 0.
        """
        index, call_id = piece.get("index"), piece.get("id") or ""
        if not (piece.get("function") or {}).get("name"):
            same_id = next((call for call in reversed(self.calls) if call_id and call.id == call_id), None)
            if same_id and index is None:
                return same_id
        elif index is None:
            self.calls.append(_Call(index, call_id))
        call = next((call for call in reversed(self.calls) if call.index == index), None)
        if call is None or (call_id and call.id and call_id != call.id):
            self.calls.append(call := _Call(index, call_id))
        call.id = call.id or call_id
        return call

    def _opaque(self) -> Json:
        kept: Json = {name: "".join(parts) for name, parts in self.reasoning.items()}
        if self.details:
            kept = {
                "reasoning_details": [
                    block | {_STREAMED_DETAILS[block["type"]]: "".join(pieces)} if pieces else block
                    for block, pieces in self.details
                ]
            }
        if self.text.thought:
            kept[TAGGED] = self.text.thought
        if any(call.extra for call in self.calls):
            kept[CALL_EXTRAS] = [call.extra for call in self.calls]
        return kept
