"""Every model call goes through here, so each attempt is gated, recorded and priced."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from itertools import count

from msgspec.structs import replace

from amos_tui.agent.retries import Retries
from amos_tui.agent.stream import ReplyStream
from amos_tui.schema.errors import ProviderError, RewordedError
from amos_tui.schema.events.calls import MAIN, CallEnded, RequestSent
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.live import Activity
from amos_tui.schema.messages import Message
from amos_tui.schema.models import ModelRequest, Reply, Target, WireRequest
from amos_tui.schema.ports import Models, Provider
from amos_tui.session.journal import Session
from amos_tui.store import requests
from amos_tui.store.codec import encode

MOST_REWORDINGS = 8
Gate = Callable[[Session, RequestSent], Awaitable[None]]  # raises to stop the request
OutputLimiter = Callable[[Session, RequestSent], Awaitable[RequestSent]]  # may lower the output cap
Send = Callable[[], Awaitable[Reply]]
log = logging.getLogger(__name__)


class Caller:
    """Makes model calls: runs the gates, retries outages and records each attempt."""

    def __init__(self, models: Models) -> None:
        self.models = models
        self.gates: list[Gate] = []
        self.output_limiters: list[OutputLimiter] = []

    async def call(
        self,
        session: Session,
        intent: RequestSent,
        request: ModelRequest,
        stream: ReplyStream | None = None,
        has_fallback: Callable[[], bool] = bool,
    ) -> Reply:
        """Encode and send a request, and return the reply for the caller to commit.

        `intent` says which model, what for and how large. While `has_fallback()`, an outage is not waited out.
        """
        for fit in self.output_limiters:
            intent = await fit(session, intent)
        target, sink = intent.target, stream or ReplyStream()
        provider = await self.models.provider(target)

        async def encode_and_send() -> Reply:
            wire = _encoded(provider, request, target, session)
            return await self.send(
                session, intent, wire, sink, lambda: provider.stream(wire, target, sink), has_fallback
            )

        for _ in range(MOST_REWORDINGS):
            try:
                return await encode_and_send()
            except RewordedError as error:
                await session.append(Noticed(text=str(error)))
        return await encode_and_send()

    async def send(
        self,
        session: Session,
        intent: RequestSent,
        wire: WireRequest,
        sink: ReplyStream,
        send: Send,
        has_fallback: Callable[[], bool] = bool,
    ) -> Reply:
        """Send an encoded request, with retries. `send` makes one attempt, and reports to `sink`."""
        chain, retries = requests.Chain(wire), Retries(session, has_fallback)
        for attempt in count(1):
            sent = replace(intent, attempt=attempt, manifest=chain.manifest)
            for gate in self.gates:
                await gate(session, sent)
            seq = await session.append(sent, also=lambda db, _: requests.insert(db, session.id, chain))
            try:
                return await self._attempt(session, sent, seq, sink, send)
            except ProviderError as error:
                await retries.wait(error)
        raise AssertionError

    async def _attempt(
        self, session: Session, sent: RequestSent, seq: int, sink: ReplyStream, send: Send
    ) -> Reply:
        began = time.monotonic()
        ended = unanswered(session, seq, sent)
        session.channel.publish(Activity(label="waiting for the first token"))
        try:
            async with sink.attempt():
                reply = await send()
            ended = replace(ended, status="completed")
            await self.models.load_prices(sent.target)
            return reply
        except ProviderError as error:
            ended = replace(ended, status="failed" if error.billable else "rejected", error=str(error))
            raise
        except asyncio.CancelledError:
            ended = replace(ended, status="cancelled")
            raise
        finally:
            # An all-zero report says only that the server does not count.
            usage = sink.usage if sink.usage.input or sink.usage.output else ended.usage
            cost = 0.0 if ended.status == "rejected" else self.models.price(sent.target, usage)
            seconds = time.monotonic() - began
            log.info("call %s: %s in %.2f s, %s", sent.purpose, ended.status, seconds, usage)
            model = sink.model if isinstance(sink.model, str) else None
            ended = replace(ended, usage=usage, cost=cost, reported_model=model, seconds=seconds)
            await record_call(session, replace(ended, saved=self._saved(session, ended)))

    def _saved(self, session: Session, call: CallEnded) -> float:
        parents = session.root.state.route if session.parent and session.root.state.running else None
        if not parents or parents.target.owner == call.target.owner or call.cost is None:
            return 0.0
        dearer = self.models.price(parents.target, replace(call.usage, cost=None))
        return 0.0 if dearer is None else dearer - call.cost


def unanswered(session: Session, seq: int, sent: RequestSent) -> CallEnded:
    """The ledger's entry for a request of which nothing more is known."""
    return CallEnded(
        request=seq,
        session=session.id,
        target=sent.target,
        purpose=sent.purpose,
        phase=sent.phase,
        status="interrupted",
        estimated_input_tokens=sent.estimated_input_tokens,
    )


async def record_call(session: Session, ended: CallEnded) -> None:
    """Enter a call in the ledger: a sub-run's also in its parent's."""
    try:
        await session.append(ended)
    finally:
        if session.parent:
            await session.root.append(in_parents_ledger(ended))


def in_parents_ledger(ended: CallEnded) -> CallEnded:
    return replace(ended, purpose="sub-run" if ended.purpose == MAIN else f"sub-run {ended.purpose}")


def _encoded(provider: Provider, request: ModelRequest, target: Target, session: Session) -> WireRequest:
    """Encode a request, with known credentials masked.

    This is the last line of defence: the window can hold text from before a secret became known. The masks go in
    before the encoding, since that binds signed reasoning to the very bytes that it follows.
    """
    wire, mask = provider.encode(request, target), session.secrets.mask_known
    if mask(wire.body) is wire.body:
        return wire

    def masked_text(text: str) -> str:
        return mask(text.encode()).decode()

    def masked(message: Message) -> Message:
        if mask(stored := encode(message)) is stored:
            return message
        sound = mask(native := encode(message.native)) is native  # a signature does not survive a mask
        calls = tuple(replace(call, arguments=masked_text(call.arguments)) for call in message.calls)
        return replace(
            message, text=masked_text(message.text), calls=calls, native=message.native if sound else None
        )

    messages = list(map(masked, request.messages))
    return provider.encode(
        replace(request, instructions=masked_text(request.instructions), messages=messages), target
    )
