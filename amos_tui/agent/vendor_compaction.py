"""A native compaction as a model call: masked, gated, retried and recorded like any other."""

from msgspec.structs import replace

from amos_tui.agent.caller import Caller
from amos_tui.agent.stream import ReplyStream
from amos_tui.providers import native_compaction
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.messages import Message
from amos_tui.schema.models import ModelRequest, Target
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session


class Compacted(Value):
    """The history as a provider has condensed it, and its size."""

    message: Message  # its owner is sent its opaque blocks, and any other model its text
    tokens: int


async def compact_natively(
    caller: Caller, session: Session, target: Target, request: ModelRequest, estimated_input_tokens: int
) -> Compacted:
    """Have the provider condense `request.messages`, which end on a finished turn.

    The caller edits the window.
    """
    provider, sink = await caller.models.provider(target), ReplyStream()
    masked = replace(request, messages=[session.clean(message)[0] for message in request.messages])
    wire = native_compaction.encode(provider, masked, target)
    intent = RequestSent(target=target, purpose="compactor", estimated_input_tokens=estimated_input_tokens)
    reply = await caller.send(
        session, intent, wire, sink, lambda: native_compaction.send(provider, wire, target, sink)
    )
    return Compacted(message=reply.message, tokens=native_compaction.size(reply.message, sink.usage.output))
