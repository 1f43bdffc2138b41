"""Every model call goes through here, so each attempt is gated, recorded and priced."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from itertools import count

from msgspec.structs import replace

from amos_tui.agent.stream import ReplyStream
from amos_tui.schema.errors import ProviderError, RewordedError
from amos_tui.schema.events.calls import MAIN, CallEnded, RequestSent
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.live import Activity
from amos_tui.schema.models import ModelRequest, Reply, WireRequest
from amos_tui.schema.ports import Models
from amos_tui.session.journal import Session
from amos_tui.store import requests

MAX_ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120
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
        self, session: Session, intent: RequestSent, request: ModelRequest, stream: ReplyStream | None = None
    ) -> Reply:
        """Encode and send a request, and return the reply for the caller to commit.

        `intent` says which model, what for and how large.
        """
        for fit in self.output_limiters:
            intent = await fit(session, intent)
        target, sink = intent.target, stream or ReplyStream()
        provider = await self.models.provider(target)

        async def encode_and_send() -> Reply:
            wire = _masked(provider.encode(request, target), session)
            return await self.send(session, intent, wire, sink, lambda: provider.stream(wire, target, sink))

        try:
            return await encode_and_send()
        except RewordedError as error:
            await session.append(Noticed(text=str(error)))
            return await encode_and_send()

    async def send(
        self, session: Session, intent: RequestSent, wire: WireRequest, sink: ReplyStream, send: Send
    ) -> Reply:
        """Send an encoded request, with retries. `send` makes one attempt, and reports to `sink`."""
        chain = requests.Chain(wire)
        for attempt in count(1):
            sent = replace(intent, attempt=attempt, manifest=chain.manifest)
            for gate in self.gates:
                await gate(session, sent)
            seq = await session.append(sent, also=lambda db, _: requests.insert(db, session.id, chain))
            try:
                return await self._attempt(session, sent, seq, sink, send)
            except ProviderError as error:
                await _wait_to_retry(session, error, attempt)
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
            await record_call(
                session, replace(ended, usage=usage, cost=cost, reported_model=model, seconds=seconds)
            )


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
            purpose = "sub-run" if ended.purpose == MAIN else f"sub-run {ended.purpose}"
            await session.root.append(replace(ended, purpose=purpose))


async def _wait_to_retry(session: Session, error: ProviderError, attempt: int) -> None:
    """Back off before the next attempt, or raise `error` if it is final."""
    if error.failure != "outage" or attempt == MAX_ATTEMPTS:
        raise error
    backoff = FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1)
    wait = backoff if error.retry_after is None else max(0.0, error.retry_after)
    if wait > LONGEST_WAIT_SECONDS:
        raise ProviderError(f"{error} It asks for a wait of {wait:,.0f} s.", "outage") from None
    retry = f"Retry {attempt} of {MAX_ATTEMPTS - 1} in {wait:.1f} s"
    await session.append(Noticed(text=f"{retry}: {str(error).partition(' Try again')[0]}", level="warning"))
    session.channel.publish(Activity(label=retry.lower()))
    await asyncio.sleep(wait)


def _masked(wire: WireRequest, session: Session) -> WireRequest:
    """Mask known credentials in an encoded request's messages.

    This is the last line of defence: the window can hold text from before a secret became known.
    """
    body, mask = wire.body, session.secrets.mask_known
    return wire if mask(body) is body else replace(wire, parts=[mask(part) for part in wire.parts])
