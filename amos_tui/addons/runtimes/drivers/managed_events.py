"""Translates the events of a Managed Agents session into harness reports."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from amos_tui.addons.runtimes.drivers.claude_tools import tool_use, usage_of
from amos_tui.harness.driver import Observer
from amos_tui.harness.events import (
    REFUSED,
    STOPPED,
    Ending,
    Gauged,
    Remarked,
    Said,
    ToolEnded,
    ToolUse,
    added,
    outcome_of,
)
from amos_tui.schema.live import Activity, TextDelta
from amos_tui.schema.models import Usage
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.values import Json

TERMINATED = Ending(status="failed", reason="The hosted session has ended. /runtime new starts another.")


class EventReader:
    """Reports a turn's events to the observer.

    Each connection has its own, which reads from the turn's start.
    """

    def __init__(self, observer: Observer, send: Callable[[Json], Awaitable[None]]) -> None:
        self._observer, self._send = observer, send
        self.begun = False  # our prompt has been seen, so an idle event is this turn's
        self.usage = Usage()
        self._seen: set[str] = set()
        self._uses: dict[str, ToolUse] = {}
        self._answers: dict[str, str] = {}  # confirmations that were given before this connection
        self._interrupted = False
        self._error = "It gave up after retrying."

    async def catch_up(self, history: Sequence[Any]) -> Ending | None:
        for event in history:
            if event.type == "user.tool_confirmation":
                self._answers[event.tool_use_id] = event.result
            self._interrupted |= event.type == "user.interrupt"
        for event in history:
            if ending := await self.read(event):
                return ending
        return None

    async def read(self, event: Any) -> Ending | None:
        report = self._observer.report
        if event.type == "event_delta":
            if event.event_id not in self._seen:
                await report(TextDelta(text=event.delta.content.text))
            return None
        if event.type == "event_start" or event.id in self._seen:
            return None
        self._seen.add(event.id)
        match event.type:
            case "user.message" | "session.status_running":
                self.begun = True
            case "user.interrupt":
                self._interrupted = True
            case "agent.message":
                await report(Said(id=event.id, text=_text(event.content)))
            case "agent.thinking":
                await report(Activity(label="thinking"))
            case "agent.tool_use":
                await self._read_use(event)
            case "agent.tool_result" if use := self._uses.pop(event.tool_use_id, None):
                outcome = outcome_of(not event.is_error)
                if event.is_error and self._interrupted:
                    outcome = Outcome(status="cancelled", completion="unknown")
                await report(ToolEnded(use=use, output=_text(event.content), outcome=outcome))
            case "span.model_request_end":
                call = usage_of(event.model_usage.to_dict())
                self.usage = added(self.usage, call)
                await report(Gauged(tokens=call.input or None))
            case "agent.thread_context_compacted":
                await report(Remarked(text="The agent compacted its context."))
            case "session.error":
                self._error = event.error.message
                await report(Remarked(text=self._error, level="warning"))
            case "session.status_terminated" | "session.deleted":
                return TERMINATED
            case "session.status_idle" if self.begun and event.stop_reason.type != "requires_action":
                return {
                    "end_turn": STOPPED if self._interrupted else Ending(),
                    "refusal": REFUSED,
                    "budget_reached": Ending(status="limit", reason="The hosted session reached its budget."),
                }.get(event.stop_reason.type, Ending(status="failed", reason=self._error))
        return None

    async def _read_use(self, event: Any) -> None:
        use = tool_use(event.id, event.name, event.input, remote=True)
        verdict = self._answers.get(use.id, event.evaluated_permission)
        if verdict == "deny" or (verdict == "ask" and self._interrupted):
            denied = Outcome(status="denied", completion="not_started")
            return await self._observer.report(
                ToolEnded(use=use, output="It was not allowed.", outcome=denied)
            )
        self._uses[use.id] = use
        if verdict != "ask":
            return await self._observer.report(use)
        refusal = await self._observer.permit(use)
        answer = {"result": "deny", "deny_message": refusal} if refusal else {"result": "allow"}
        return await self._send({"type": "user.tool_confirmation", "tool_use_id": use.id} | answer)


def _text(blocks: Sequence[Any] | None) -> str:
    return "".join(block.text if block.type == "text" else f"[{block.type}]" for block in blocks or ())
