"""A harness's tool calls: their approvals, intents and receipts."""

import asyncio
import time
from functools import partial

from msgspec.structs import replace

from amos_tui.addons.runtimes.gatekeeper import Gatekeeper, Judged
from amos_tui.agent.recorder import ActionRecorder, never_started
from amos_tui.harness.events import ToolEnded, ToolUse
from amos_tui.schema.errors import BlockedError, RefusedError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import Activity
from amos_tui.schema.outcomes import Outcome, Status
from amos_tui.session.journal import Session
from amos_tui.tasks import edits
from amos_tui.tools.tool import ToolResult

PREVIEW_TOKENS = 4000  # in the transcript; the evidence has it all
REPORT_DELAY_NS = 2 * 10**9  # a file that was written longer before a call is reported is not its work
STOPPED = "The user stopped the run."


class ToolLog:
    """Approves and records a harness's tool calls, for one run.

    `earlier` are the receipts from before a detach, which a replay must not repeat.
    """

    def __init__(
        self, session: Session, gatekeeper: Gatekeeper, earlier: list[ToolFinished], *, warn_unasked: bool
    ) -> None:
        self._session, self._gatekeeper, self._warn_unasked = session, gatekeeper, warn_unasked
        self.blocked: dict[str, str] = {}  # as in `Envelope`
        self._finished = {event.call_id: event for event in earlier}
        self._open: dict[str, ActionRecorder] = {}
        self._allowed: set[str] = set()
        self.stopping = False
        self._one_dialog = asyncio.Lock()
        self._asking: asyncio.Task[str] | None = None

    def stop(self) -> None:
        """Cancel any open approval question, and refuse all further calls."""
        self.stopping = True
        if self._asking:
            self._asking.cancel()

    async def permit(self, use: ToolUse) -> str | None:
        async with self._one_dialog:
            if self.stopping and use.id not in self._open:
                return STOPPED
            judged = await self._gatekeeper.judge(use)
            try:
                allowed_by = await self._ask(judged)
            except RefusedError as refusal:
                if refusal.advice and self._gatekeeper.unattended:
                    self.blocked[f"{use.name} {judged.action.summary}"] = refusal.advice
                return await self._refuse(judged, "cancelled" if self.stopping else "denied", str(refusal))
            except BlockedError as error:
                self.blocked[f"{use.name} {judged.action.summary}"] = error.advice
                return await self._refuse(judged, "denied", str(error))
            self._allowed.add(use.id)
            await self._begin(judged, allowed_by)
            return None

    async def began(self, use: ToolUse) -> None:
        if use.id not in self._open and use.id not in self._finished:
            await self._begin(await self._gatekeeper.judge(use), under_way=True)

    async def ended(self, ended: ToolEnded) -> None:
        use, outcome = ended.use, ended.outcome
        # After killing a command, one harness reports it as failed and another as completed.
        if self.stopping and outcome.completion == "settled" and (use.kind == "command" or not outcome.ok):
            outcome = Outcome(status="cancelled", completion="unknown")
        earlier = self._finished.get(use.id)
        if earlier and not _is_news(earlier.outcome, outcome):
            return
        judged = await self._gatekeeper.judge(use)
        if judged.action.effect == "read" and outcome.completion == "unknown":
            outcome = replace(outcome, completion="settled")
        may_have_changed = judged.action.effect != "read" and outcome.completion != "not_started"
        if may_have_changed and not (use.remote or use.id in self._open):
            await self._begin(judged, under_way=True)
        unasked = (
            self._warn_unasked and judged.action.needs and not use.remote and use.id not in self._allowed
        )
        notice = "The agent ran this without asking." if unasked and outcome.ok else ""
        diff = use.diff if outcome.ok else ""
        result = ToolResult(content=ended.output, outcome=outcome, diff=diff, notice=notice)
        now = await self._record(judged, result)
        if earlier and any(action.id == f"e{earlier.evidence}" for action in self._session.task.unresolved):
            proof = f"The runtime reported its result: e{now.evidence}"
            edit = partial(
                edits.confirm,
                action_id=f"e{earlier.evidence}",
                verdict="completed" if outcome.ok else "failed",
                proof=proof,
            )
            await self._session.edit_task(edit, f"e{earlier.evidence} is settled by e{now.evidence}")

    async def close(self) -> None:
        """Give every call that is still open its receipt."""
        self.stop()
        async with self._one_dialog:
            while self._open:
                recorder = self._open.pop(next(iter(self._open)))
                recorder.cut_off(ToolResult(content="The runtime reported no result."))
                await self._commit(recorder)

    async def _ask(self, judged: Judged) -> str:
        if self.stopping:
            raise RefusedError(STOPPED)
        self._asking = asking = asyncio.create_task(self._gatekeeper.allow(judged))
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
        if asking.cancelled():
            raise RefusedError(STOPPED)
        return asking.result()

    async def _begin(self, judged: Judged, allowed_by: str = "", *, under_way: bool = False) -> None:
        if recorder := self._open.get(judged.use.id):
            recorder.intent, recorder.arguments = judged.intent, judged.call.arguments
        else:
            intent = replace(judged.intent, approval=allowed_by)
            self._open[judged.use.id] = recorder = ActionRecorder(
                self._session, intent, judged.call.arguments
            )
            earliest = time.time_ns() - REPORT_DELAY_NS
            action = replace(judged.action, was_idle=lambda at: at < earliest)
            await recorder.begin(action, under_way=under_way)
        self._session.channel.publish(Activity(label=f"running {judged.use.name}"))

    async def _refuse(self, judged: Judged, status: Status, reason: str) -> str:
        # A call allowed before has already run, and asks for more, such as a retry outside its sandbox.
        if judged.use.id not in self._allowed:
            if recorder := self._open.pop(judged.use.id, None):
                await recorder.find_changes()
            await self._record(judged, never_started(status, reason))
        return self._session.clean_text(reason)

    async def _record(self, judged: Judged, result: ToolResult) -> ToolFinished:
        """Commit a call's result. Its intent is updated, since the harness may give full details only now."""
        recorder = self._open.pop(judged.use.id, None) or ActionRecorder(self._session, judged.intent, "")
        recorder.intent, recorder.arguments, recorder.result = judged.intent, judged.call.arguments, result
        return await self._commit(recorder)

    async def _commit(self, recorder: ActionRecorder) -> ToolFinished:
        await recorder.find_changes()
        receipt = recorder.receipt(PREVIEW_TOKENS)
        self._finished[recorder.intent.call_id] = receipt.event
        await receipt.commit()
        self._session.channel.publish(Activity(label="working"))
        return receipt.event


def _is_news(earlier: Outcome, later: Outcome) -> bool:
    """Whether `later` supersedes `earlier`: the call was left open, or it ran although it was refused."""
    if earlier.completion == "not_started":
        return later.ok
    return earlier.status == "cancelled" and later.status != "cancelled"
