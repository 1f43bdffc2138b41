"""Asking OpenAI or Anthropic to condense a conversation into blocks that only they can read."""

from msgspec.structs import replace

from amos_tui.providers import messages, responses
from amos_tui.providers.failures import address, reading_stream
from amos_tui.providers.wire import opening
from amos_tui.schema.errors import ProviderError, UsageError
from amos_tui.schema.jsontext import from_json, to_json
from amos_tui.schema.messages import Message, Native
from amos_tui.schema.models import ModelRequest, Reply, Target, WireRequest
from amos_tui.schema.ports import Provider, StreamSink
from amos_tui.schema.tokens import MESSAGE_OVERHEAD, estimate_text
from amos_tui.schema.values import Json

SUMMARY_TOKENS = 4096  # Anthropic's; OpenAI's endpoint takes no cap
UNREADABLE = (
    "[Earlier turns were condensed by {model}, in a form that only it can read. Evidence holds them.]"
)
_REPLY_ONLY = ("stream", "store", "include", "tool_choice", "max_output_tokens", "reasoning")


def supports(target: Target) -> bool:
    return (target.vendor, target.api) in (("openai", "responses"), ("anthropic", "messages"))


def encode(provider: Provider, request: ModelRequest, target: Target) -> WireRequest:
    """Encode a compaction request.

    The messages are written as for a reply, so the provider's cache serves this request too.
    """
    if not supports(target):
        raise UsageError(f"{target.connector} has no native compaction: only OpenAI and Anthropic do.")
    wire = provider.encode(replace(request, allow_calls=True), target)
    envelope: Json = from_json(wire.opening + b"]}")
    if target.api == "responses":
        envelope = {name: given for name, given in envelope.items() if name not in (*_REPLY_ONLY, "input")}
        return replace(wire, path="/responses/compact", opening=opening(envelope, "input"))
    del envelope["messages"]
    envelope |= {"compaction": {"type": "summarize"}, "max_tokens": SUMMARY_TOKENS}
    return replace(wire, opening=opening(envelope, "messages"), headers=messages.COMPACTION_BETA)


async def send(provider: Provider, wire: WireRequest, target: Target, sink: StreamSink) -> Reply:
    """Send a compaction request once. The reply's message takes the place of those that were sent."""
    if isinstance(provider, messages.MessagesProvider):
        builder = messages.ReplyBuilder(sink)
        await provider.transport.send(wire, target, builder.feed)
        with reading_stream(target):
            blocks = [
                b for b in builder.finished_blocks(target) if b["type"] == "compaction" and b.get("content")
            ]
        done = len(blocks) == 1 and builder.stop_reason == "compaction"
        text = blocks[0]["content"] if done else ""
    else:
        assert isinstance(provider, responses.ResponsesProvider)
        whole = responses.ReplyBuilder(sink, target)
        await provider.transport.send(wire, target, whole.feed)
        with reading_stream(target):
            blocks = list((whole.response or {}).get("output") or ())
            done = any(item.get("type") == "compaction" and item.get("encrypted_content") for item in blocks)
        text = UNREADABLE.format(model=target.model)
    if not done:
        raise ProviderError(
            f"{address(target)} returned no compaction. The conversation is as it was.", "request"
        )
    native = Native(owner=target.owner, blocks=tuple(blocks))
    return Reply(message=Message(role="user", text=text, native=native))


def size(message: Message, written: int | None) -> int:
    """A compaction's size in tokens.

    It adds those that the provider says it wrote to an estimate of what it kept word for word.
    """
    total = 0
    for block in message.native.blocks if message.native else ():
        if block.get("type") == "compaction" and written:
            total += MESSAGE_OVERHEAD + written
        else:
            total += estimate_text(to_json(block).decode())
    return total
