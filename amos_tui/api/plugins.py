"""The parts that a host program can supply (model, storage), and their adapters to the core."""

from typing import Protocol

from msgspec.structs import replace

from amos_tui.schema.errors import BlockedError
from amos_tui.schema.models import ModelRequest, Reply, Target, Usage, WireRequest
from amos_tui.schema.ports import Approval, Decision, Provider, Question, StreamSink
from amos_tui.store.codec import decode, encode


class ModelClient(Protocol):
    """A model that the host program supplies."""

    model: str
    window: int  # in tokens

    async def reply(self, request: ModelRequest, sink: StreamSink) -> Reply:
        """Answer one request.

        Stream text to `sink` and set `sink.usage`, if you can. A ProviderError that is an `outage` is
        retried.
        """


class RunStorage(Protocol):
    """Keeps a runner's whole state, as the bytes of a SQLite database."""

    async def load(self) -> bytes | None: ...

    async def save(self, state: bytes) -> None:
        """Store the state. Called after each run and each pause."""


class ClientModels:
    """Adapts a ModelClient to the core's provider interface.

    The client is given exactly the request that is stored, with secrets masked.
    """

    def __init__(self, client: ModelClient) -> None:
        self._client = client
        self.target = Target(
            connector="host",
            vendor="custom",
            api="chat",
            base_url="",
            model=client.model,
            window=client.window,
            window_source="configured",
        )

    async def provider(self, target: Target) -> Provider:
        return self

    async def load_prices(self, target: Target) -> None:
        """Nothing: the host's model reports its own cost."""

    def price(self, target: Target, usage: Usage) -> float | None:
        return usage.cost

    def encode(self, request: ModelRequest, target: Target) -> WireRequest:
        head = encode(replace(request, messages=())).replace(b'"messages":[],', b"", 1)
        return WireRequest(
            path="", opening=head[:-1] + b',"messages":[', parts=list(map(encode, request.messages))
        )

    async def stream(self, wire: WireRequest, target: Target, sink: StreamSink) -> Reply:
        return await self._client.reply(decode(ModelRequest, wire.body), sink)

    async def close(self) -> None: ...


class Unattended:
    """The default interaction: any approval or question raises BlockedError."""

    async def approve(self, approval: Approval) -> Decision:
        raise BlockedError(
            f"It needs approval ({'; '.join(approval.reasons)}), and the runner has no interaction."
        )

    async def ask(self, question: Question) -> str | None:
        raise BlockedError(f"The runner has no interaction to answer this: {question.text}")
