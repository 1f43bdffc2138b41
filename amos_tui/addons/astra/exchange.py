"""Astra's model calls outside the conversation. Each passes the usual gates and is recorded in the ledger."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.addons.astra import wire as astra_wire
from amos_tui.agent.dispatch import Dispatcher
from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.agent.stream import ReplyStream
from amos_tui.context.prefix import estimate_tool
from amos_tui.providers.responses import ReplyBuilder
from amos_tui.providers.transport import Transport
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import AmosError, BlockedError, ProviderError, UsageError
from amos_tui.schema.events.astra import Link
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import TextDelta
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.models import Reply, Target, WireRequest
from amos_tui.schema.tokens import MESSAGE_OVERHEAD, estimate_text
from amos_tui.session.journal import Session

if TYPE_CHECKING:
    from amos_tui.addons.astra.live_socket import LiveSocket, Turn

PURPOSE = "astra"


class _Shown(ReplyStream):
    """A reply stream that is only displayed.

    It is never saved as a partial reply, which would join the conversation.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._publish = session.channel.publish

    @property
    def text(self) -> str:
        return "".join(self._text)

    def add_text(self, delta: str) -> None:
        super().add_text(delta)
        self._publish(TextDelta(text=delta))


@dataclass
class _Outputs(Hooks):
    texts: dict[str, str] = field(default_factory=dict)

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        self.texts[call.id] = finished.text


class Exchange:
    """The model calls of one /astra command. `text` holds what was said, however the command ends."""

    def __init__(self, session: Session, spec: RunSpec, target: Target, transport: Transport) -> None:
        self._session, self._spec, self._target, self._transport = session, spec, target, transport
        self._sinks: list[tuple[str, _Shown]] = []  # each with the text that is shown before it
        self._steers: list[asyncio.Task[None]] = []
        self._socket: LiveSocket | None = None
        self._tokens = 0
        self.response_id = ""
        self.effort = target.effort
        self.link: Link | None = None
        self.notes: list[str] = []

    @property
    def text(self) -> str:
        return "".join(lead + sink.text for lead, sink in self._sinks if sink.text).strip()

    async def ask(self, prompt: str) -> None:
        done = await self._respond(lambda target: astra_wire.ask(target, prompt), estimate_text(prompt))
        self.effort = ((done.response or {}).get("reasoning") or {}).get("effort") or self.effort
        self.link = Link(
            owner=self._target.owner,
            response_id=done.id,
            first_effort=self._target.effort,
            tokens=self._tokens,
        )

    async def change_effort(self, link: Link, effort: str, prompt: str) -> None:
        self.effort, self._tokens = effort, link.tokens
        done = await self._respond(
            lambda t: astra_wire.change_effort(t, link, effort, prompt), estimate_text(prompt)
        )
        self.link = replace(link, response_id=done.id, tokens=self._tokens)

    async def call_async(self, name: str, prompt: str) -> None:
        """Force async calls of the tool `name`, run them, and send their outputs back to the model."""
        session = self._session
        tool = session.clean(self._spec.toolbox.tools[name].schema)[0]
        size = estimate_text(prompt) + estimate_tool(tool)
        asked = await self._respond(lambda target: astra_wire.force_async(target, tool, prompt), size)
        reply = asked.reply()
        calls = reply.message.calls
        marked = all(item.get("async") is True for item in asked.items if item.get("type") == "function_call")
        distinct = len({call.id for call in calls} - {""}) == len(calls)
        if not (calls and marked and distinct and reply.stop == "end" and all(c.name == name for c in calls)):
            raise ProviderError(
                f"{self._target.model} made no async call of {name}, so nothing ran.", "request"
            )
        outputs, blocked = _Outputs(), dict[str, str]()
        spec = replace(self._spec, hooks=[*self._spec.hooks, outputs])
        await Dispatcher(session, spec, spec.budget(session), blocked).run(calls)
        if blocked:
            raise BlockedError(
                f"Not done, for want of permission: {'; '.join(blocked)}. {' '.join(set(blocked.values()))}"
            )
        size = sum(map(estimate_text, outputs.texts.values()))
        await self._respond(
            lambda target: astra_wire.answer_async(target, tool, asked.id, outputs.texts), size
        )

    async def stream_live(self, prompt: str) -> None:
        """Stream a response over a WebSocket until it, and every successor that `steer` makes, has ended."""
        from amos_tui.addons.astra.live_socket import LiveSocket
        from amos_tui.providers.openai_sdk import OpenAITransport

        assert isinstance(self._transport, OpenAITransport)
        intent, sink = await self._intent(estimate_text(prompt)), self._new_sink()
        self._target = intent.target  # a successor inherits its settings
        wire = astra_wire.create_live(intent.target, prompt)
        self._socket = socket = LiveSocket(self._transport, intent.target, sink)
        self._tokens = intent.estimated_input_tokens
        try:
            reply = await self._spec.caller.send(
                self._session, intent, wire, sink, lambda: socket.create(wire)
            )
            self._note_ending(reply)
        except ProviderError:
            await self._await_steers()  # the socket's failure ends them too, each with its own error
            raise
        else:
            await self._await_steers()
        finally:
            self._socket, self.response_id = None, socket.current.builder.id
            await to_completion(self._hang_up(socket))

    async def steer(self, text: str) -> None:
        """Send text that redirects the live response. Returns once the server has queued it."""
        if not (socket := self._socket):
            raise UsageError("No live response is streaming. Start one with /astra live PROMPT.")
        sink = _Shown(self._session)
        turn = socket.begin_steer(sink)
        self._sinks.append((f"\n\n> Steered: {text}\n\n", sink))
        self._steers.append(steering := asyncio.create_task(self._steer(socket, turn, sink, text)))
        accepted = asyncio.ensure_future(turn.accepted.wait())
        try:
            await asyncio.wait([steering, accepted], return_when=asyncio.FIRST_COMPLETED)
        finally:
            accepted.cancel()
        if not turn.accepted.is_set():
            raise UsageError(
                self.notes[-1] if self.notes else "The response ended before the steer was accepted."
            )

    async def _steer(self, socket: "LiveSocket", turn: "Turn", sink: ReplyStream, text: str) -> None:
        wire = astra_wire.steer(socket.current.builder.id, text)
        size = self._tokens + estimate_text(self.text + text)
        intent = RequestSent(target=self._target, purpose=PURPOSE, estimated_input_tokens=size)
        try:
            reply = await self._spec.caller.send(
                self._session, intent, wire, sink, lambda: socket.steer(turn, wire)
            )
            self._note_ending(reply)
        except AmosError as error:
            self.notes.append(str(error))
            if turn is socket.current:
                raise  # the steer applied, and its response failed
        finally:
            socket.end_steer(turn)

    async def _await_steers(self) -> None:
        while unfinished := [task for task in self._steers if not task.done()]:
            await asyncio.wait(unfinished)
        for task in self._steers:
            task.result()

    async def _hang_up(self, socket: "LiveSocket") -> None:
        for task in self._steers:
            task.cancel()
        await asyncio.gather(*self._steers, return_exceptions=True)
        await socket.close()

    async def _respond(self, encode: Callable[[Target], WireRequest], new_tokens: int) -> ReplyBuilder:
        intent, sink = await self._intent(new_tokens), self._new_sink()
        wire, attempts = encode(intent.target), list[ReplyBuilder]()

        async def attempt() -> Reply:
            attempts.append(builder := ReplyBuilder(sink, intent.target))
            await self._transport.send(wire, intent.target, builder.feed)
            return builder.reply()

        self._note_ending(await self._spec.caller.send(self._session, intent, wire, sink, attempt))
        self.response_id = attempts[-1].id
        self._tokens = (sink.usage.input or intent.estimated_input_tokens) + (sink.usage.output or 0)
        return attempts[-1]

    async def _intent(self, new_tokens: int) -> RequestSent:
        size = self._tokens + MESSAGE_OVERHEAD + new_tokens
        intent = RequestSent(target=self._target, purpose=PURPOSE, estimated_input_tokens=size)
        for fit in self._spec.caller.output_limiters:
            intent = await fit(self._session, intent)
        return intent

    def _new_sink(self) -> _Shown:
        self._sinks.append(("\n\n", sink := _Shown(self._session)))
        return sink

    def _note_ending(self, reply: Reply) -> None:
        if reply.stop != "end":
            self.notes.append("The model refused." if reply.stop == "refusal" else "The reply was cut short.")
