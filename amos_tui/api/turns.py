"""The events and the result of one turn of the agent."""

import msgspec

from amos_tui.agent.spec import RunResult
from amos_tui.api.callbacks import OnEvent, notify
from amos_tui.headless.report import LINE_VERSION, Report
from amos_tui.masking.secrets import Secrets
from amos_tui.masking.streaming import MaskedStream
from amos_tui.schema.errors import RunStatus
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.live import ReasoningDelta, TextDelta
from amos_tui.schema.values import Json, Value

_ONLY_IN_EVENTS = ("type", "v")


class AgentResult(Value):
    """How a prompt or a command ended. An unknown figure is None."""

    status: RunStatus
    text: str
    reason: str  # why it is not `done`
    data: object  # the answer that a schema asked for, or what a command found
    session: str | None  # None while nothing is stored
    models: list[str]
    usage: dict[str, int | None]
    cost: float | None  # in USD
    notices: list[str]


class Turn(Report):
    """Gives the host the lines that `amos run --json` prints, as dicts, and the reply as it streams."""

    def __init__(self, secrets: Secrets, on_event: OnEvent | None) -> None:
        super().__init__(as_json=True)
        self.mask, self._on_event = secrets.mask, on_event
        self._streams = {"thinking": MaskedStream(secrets), "token": MaskedStream(secrets)}
        self._notices: list[str] = []
        self._data: object = None
        self._last: Json = {}

    def follow(self, signal: object) -> None:
        if self._on_event:
            if isinstance(signal, ReasoningDelta):
                self._stream("thinking", self._streams["thinking"].feed(signal.text))
            elif isinstance(signal, TextDelta):
                self._stream("thinking", self._streams["thinking"].finish())
                self._stream("token", self._streams["token"].feed(signal.text))
            elif isinstance(signal, Logged) and isinstance(signal.event, CallEnded):
                self._finish_streams()
        super().follow(signal)

    def end(self, result: RunResult, session: str | None, answer: object = None) -> AgentResult:
        """Send the `done` event, and return the same facts as a result."""
        self._finish_streams()
        self._data = self._data if answer is None else answer
        self.done(result, session)
        facts = {name: fact for name, fact in self._last.items() if name not in _ONLY_IN_EVENTS}
        facts["reason"] = facts["reason"] or ""
        return AgentResult(**facts)

    def _finish_streams(self) -> None:
        for kind, stream in self._streams.items():
            self._stream(kind, stream.finish())

    def _stream(self, kind: str, text: str) -> None:
        if text:
            notify(self._on_event, {"type": kind, "v": LINE_VERSION, "text": text})

    def _deliver(self, line: Json) -> None:
        event: Json = msgspec.to_builtins(line, enc_hook=str)
        match event["type"]:
            case "notice":
                self._notices.append(event["text"])
            case "result":
                self._data = event["data"]
            case "done":
                event |= {"data": self._data, "notices": self._notices}
                self._last = dict(event)
        notify(self._on_event, event)

    def _progress(self, text: str) -> None:
        """Nothing: the terminal is the host's."""
