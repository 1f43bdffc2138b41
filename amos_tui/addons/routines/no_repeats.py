"""Keeps a resumed model task from repeating its actions, whatever the model concludes from its context."""

import json

from amos_tui.agent.approval import fingerprint
from amos_tui.agent.spec import Hooks
from amos_tui.schema.events.conversation import ModelReplied
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.messages import ToolCall
from amos_tui.session.journal import Session
from amos_tui.store import events
from amos_tui.tools.tool import Action


class NoRepeats(Hooks):
    """A hook that refuses calls which took effect before the task stopped.

    A call that failed may run again, as tests must once they are fixed.
    """

    def __init__(self) -> None:
        self._done: dict[str, str] = {}  # a call's fingerprint or wording, to its receipt

    async def remember(self, child: Session) -> None:
        """Collect the actions that succeeded so far, and those that the user says took effect."""
        vouched = {action.id for action in child.task.actions if action.verdict == "completed"}
        marks: dict[str, list[str]] = {}
        for logged in await child.store.read(
            events.latest, child.id, (ModelReplied, ToolStarted, ToolFinished)
        ):
            match event := logged.event:
                case ModelReplied():
                    marks = {call.id: [_wording(call)] for call in event.message.calls}
                case ToolStarted():
                    marks.setdefault(event.call_id, []).append(event.fingerprint)
                case ToolFinished() if event.effect != "read":
                    if event.outcome.ok or f"e{event.evidence}" in vouched:
                        self._done |= dict.fromkeys(marks.get(event.call_id, ()), event.receipt)

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> str | None:
        receipt = self._done.get(fingerprint(call, action)) or self._done.get(_wording(call))
        return receipt and f"This took effect before the task stopped, so it does not run again: {receipt}"


def _wording(call: ToolCall) -> str:
    """A call's name and arguments, as a second key beside its fingerprint.

    An edit's fingerprint comes from its diff, which changes once the edit has been made.
    """
    return f"{call.name} {json.dumps(call.parsed(), sort_keys=True)}"
