"""The parts that a host program can supply (model, storage, tools), and their adapters to the core."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from amos_tui.addons.workers.tools.context import as_result
from amos_tui.agent.schema_check import MismatchError, parse_and_check
from amos_tui.schema.errors import BadCallError, BlockedError, ToolError
from amos_tui.schema.models import ModelRequest, Reply, Target, Usage, WireRequest
from amos_tui.schema.ports import Approval, Decision, Provider, Question, StreamSink
from amos_tui.schema.values import Json
from amos_tui.store.codec import decode, encode
from amos_tui.tools import tool as core
from amos_tui.tools.outside import call_summary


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


@dataclass(frozen=True)
class Tool:
    """A tool that the host program supplies.

    The host wrote it, so a call needs no approval. The worker's gate and plan mode still apply.
    """

    name: str  # as the file names it
    description: str
    call: Callable[[Json], Awaitable[object]]  # returns JSON data; a ToolError tells the model why not
    parameters: Json = field(default_factory=lambda: {"type": "object", "properties": {}})
    read_only: bool = False

    def for_core(self) -> core.Tool:
        """Wrap this as a core tool that checks its arguments against `parameters`."""

        async def prepare(arguments: Json, context: core.ToolContext) -> core.Action:
            try:
                parse_and_check(json.dumps(arguments), self.parameters)
            except MismatchError as error:
                raise BadCallError(str(error).replace("The answer", "The call")) from None

            async def run() -> core.ToolResult:
                try:
                    return as_result(await self.call(arguments))
                except ToolError as error:
                    return as_result({"error": str(error)})

            return core.Action(
                summary=call_summary(arguments), effect="read" if self.read_only else "write", run=run
            )

        return core.Tool(
            name=self.name,
            description=self.description,
            parameters=self.parameters,
            prepare=prepare,
            source="host",
        )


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
