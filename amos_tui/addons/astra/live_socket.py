"""One WebSocket to the Responses API: a response, and the successors that steering makes of it."""

import asyncio
import json
from typing import TYPE_CHECKING, Any

from websockets.exceptions import InvalidStatus, WebSocketException

from amos_tui.config.network import client_options
from amos_tui.providers.failures import address, reading_stream, rejected
from amos_tui.providers.openai_sdk import OpenAITransport
from amos_tui.providers.responses import ReplyBuilder
from amos_tui.providers.transport import SILENCE_SECONDS
from amos_tui.schema.errors import ProviderError, UsageError
from amos_tui.schema.models import Reply, Target, WireRequest
from amos_tui.schema.ports import StreamSink
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

if TYPE_CHECKING:
    from openai.resources.responses.responses import AsyncResponsesConnection

CONNECT_SECONDS = 15
CLOSED_NORMALLY, CLOSED_ON_FAILURE = 1000, 1011


class Turn:
    """One response on the socket.

    A steer's response starts with `response.created`, which is also when the steer has applied.
    """

    def __init__(self, sink: StreamSink, target: Target) -> None:
        self.builder = ReplyBuilder(sink, target)
        self.accepted = asyncio.Event()
        self._ended = asyncio.Event()
        self._error: ProviderError | None = None

    def end(self, error: ProviderError | None = None) -> None:
        if not self._ended.is_set():
            self._error = error
            self._ended.set()

    async def reply(self) -> Reply:
        await self._ended.wait()
        if self._error:
            raise self._error
        return self.builder.reply()


class LiveSocket:
    """The WebSocket of a live response and its steers.

    No failure here counts as an outage: nothing may be sent twice, since the server may have accepted it.
    """

    def __init__(self, transport: OpenAITransport, target: Target, sink: StreamSink) -> None:
        self._transport, self._target = transport, target
        self.current = Turn(sink, target)
        self._pending: Turn | None = None
        self._connection: AsyncResponsesConnection | None = None
        self._reader: asyncio.Task[None] | None = None
        self._failed = False

    async def create(self, wire: WireRequest) -> Reply:
        first = self.current
        await self._connect()
        self._reader = asyncio.create_task(self._read())
        await self._send(wire)
        return await first.reply()

    def begin_steer(self, sink: StreamSink) -> Turn:
        """Reserve the single slot for a pending steer, until it applies or `end_steer` is called."""
        if self._pending:
            raise UsageError("A steer is still pending. Wait until it applies.")
        if self._failed or self.current.builder.response or not self.current.builder.id:
            raise UsageError("No live response is streaming just now, so there is nothing to steer.")
        self._pending = Turn(sink, self._target)
        return self._pending

    async def steer(self, turn: Turn, wire: WireRequest) -> Reply:
        await self._send(wire)
        return await turn.reply()

    def end_steer(self, turn: Turn) -> None:
        if self._pending is turn:
            self._pending = None

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
            await asyncio.wait([self._reader])
        if self._connection:
            await self._connection.close(code=CLOSED_ON_FAILURE if self._failed else CLOSED_NORMALLY)

    async def _connect(self) -> None:
        # The first use of this property imports the API's types.
        responses = await asyncio.to_thread(lambda: self._transport.client.responses)
        url = self._target.base_url
        options = await asyncio.to_thread(client_options, url)
        network: Any = {"proxy": options["proxy"]} | (
            {"ssl": options["verify"]} if url.startswith("https") else {}
        )
        manager = responses.connect(
            extra_headers=self._transport.headers, websocket_connection_options=network
        )
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                self._connection = await manager.enter()
        except InvalidStatus as error:
            said = bytes(error.response.body).decode(errors="replace") or error.response.reason_phrase
            refusal = rejected(self._target, error.response.status_code, said, {})
            raise ProviderError(str(refusal), "request", billable=False) from None
        except (OSError, WebSocketException, ImportError) as error:  # the last, for a SOCKS proxy
            why = one_line(str(error)) or f"no answer in {CONNECT_SECONDS} s"
            text = f"Cannot open a WebSocket to {address(self._target)} ({why}). /astra ask needs none."
            raise ProviderError(text, "request", billable=False) from None

    async def _send(self, wire: WireRequest) -> None:
        assert self._connection
        try:
            await self._connection.send_raw(wire.body.decode())
        except (OSError, WebSocketException):
            self._fail(self._lost())

    async def _read(self) -> None:
        assert self._connection
        try:
            while True:
                async with asyncio.timeout(SILENCE_SECONDS):
                    message = await self._connection.recv_bytes()
                with reading_stream(self._target):
                    self._take(json.loads(message))
        except ProviderError as error:
            self._fail(str(error))
        except (OSError, WebSocketException):
            self._fail(self._lost())

    def _take(self, event: Json) -> None:
        pending = self._pending
        match event["type"]:
            case "response.steer.accepted" if pending:
                pending.accepted.set()
            case "response.steer.failed" | "response.steer.pending" if pending:
                # A pending one waits for tool results, and this socket offers no tools.
                why = event.get("error") or {"code": event["reason"], "message": "It waits for input"}
                text = f"The steer was not applied: {why['message'].rstrip('.')} ({why['code']})."
                pending.end(ProviderError(one_line(text, 2000), "request", billable=False))
                self._pending = None
            case "response.created" if self.current.builder.id:
                if not (pending and self.current.builder.response):
                    raise ProviderError(f"{address(self._target)} began a response unasked.", "request")
                self.current, self._pending = pending, None
                pending.accepted.set()
                pending.builder.feed(event)
            case _:
                self.current.builder.feed(event)
                if self.current.builder.response:
                    self.current.end()

    def _lost(self) -> str:
        return f"The WebSocket to {address(self._target)} was lost before the response was complete."

    def _fail(self, text: str) -> None:
        self._failed = True
        self.current.end(ProviderError(text, "request"))
        if self._pending:
            self._pending.end(ProviderError(f"{text} Whether the steer applied is unknown.", "request"))
