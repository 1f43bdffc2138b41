"""Translating a session's signals into the events that the worker format defines."""

from copy import deepcopy

from amos_tui.addons.workers.format.javascript import timestamp
from amos_tui.api.callbacks import OnEvent, notify
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import ModelReplied
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.events.workers import WorkerEnded, WorkerStarted
from amos_tui.schema.live import ReasoningDelta, TextDelta
from amos_tui.schema.values import Json


class Translator:
    """Turns one run's signals into events, and passes each to the host's callback."""

    def __init__(self, on_event: OnEvent | None) -> None:
        self.run_id = ""
        self._on_event = on_event
        self._inputs: dict[str, Json | None] = {}

    def follow(self, signal: object) -> None:
        if event := self._translated(signal.event if isinstance(signal, Logged) else signal):
            self._emit(event)

    def tool_complete(self, finished: ToolFinished, action: Json | None) -> None:
        call = {"id": finished.call_id, "name": finished.tool, "summary": finished.summary}
        ok = finished.outcome.ok and (not action or action["status"] == "succeeded")
        event = {"type": "tool_complete", **call, "ok": ok, "completedAt": timestamp()}
        self._emit(event | ({"action": deepcopy(action)} if action else {}))

    def _emit(self, event: Json) -> None:
        notify(self._on_event, event)

    def _translated(self, event: object) -> Json | None:
        match event:
            case TextDelta() | ReasoningDelta():
                return {
                    "type": "token" if isinstance(event, TextDelta) else "thinking",
                    "content": event.text,
                }
            case WorkerStarted():
                self.run_id = event.run_id
                return {"type": "started", "runId": event.run_id, "startedAt": timestamp()}
            case ModelReplied():
                self._inputs = {call.id: call.parsed() for call in event.message.calls}
            case ToolStarted():
                call = {
                    "id": event.call_id,
                    "name": event.tool,
                    "input": self._inputs.get(event.call_id),
                }
                return {"type": "tool_start", **call, "startedAt": timestamp()}
            case WorkerEnded():
                return _final(event)
        return None


def _final(event: WorkerEnded) -> Json:
    receipt = event.receipt
    if question := event.question:
        asked = {"question": question.text, "hint": question.detail, "options": list(question.options)}
        return {
            "type": "paused",
            "runId": receipt["runId"],
            **asked,
            "allowOther": question.free_text,
            "pausedAt": timestamp(),
        }
    if receipt["status"] != "succeeded":
        return {"type": "error", "message": receipt["error"]["message"], "occurredAt": receipt["completedAt"]}
    totals = {
        key: receipt["metadata"][key]
        for key in ("totalTokens", "costCents", "latencyMs", "llmCalls", "outcomeStatus")
    }
    return {
        "type": "done",
        "runId": receipt["runId"],
        **totals,
        "receipt": receipt,
        "completedAt": receipt["completedAt"],
    }
