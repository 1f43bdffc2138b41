"""The one way to record an action: its intent, its run and its outcome.

A model's calls, a routine's steps, a harness's calls, `!command` and the completion check all go through it.
"""

import asyncio
import logging
import os
import time

from msgspec.structs import replace

from amos_tui.agent.receipts import Receipt
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.changes import ChangeTracker, Step, StepChange, StepReport
from amos_tui.schema.errors import AmosError, BlockedError
from amos_tui.schema.events.tools import ToolStarted
from amos_tui.schema.outcomes import Outcome, Status
from amos_tui.schema.text import listed
from amos_tui.session.journal import Session
from amos_tui.store import file_changes
from amos_tui.store.database import Db
from amos_tui.tools.tool import Action, ToolResult
from amos_tui.undo.planted import SUFFIX
from amos_tui.undo.versions import planned_changes

NOBODY_TO_ASK = "nobody to ask"
STOPPED_FIRST = "The run was stopped first."
log = logging.getLogger(__name__)


class ActionRecorder:
    """Records one action. Call `perform`, or its parts where actions run in parallel or elsewhere."""

    def __init__(self, session: Session, intent: ToolStarted, arguments: str) -> None:
        self.session, self.intent, self.arguments = session, intent, arguments
        self.result = never_started("cancelled", STOPPED_FIRST)  # always the truth so far
        self.advice = ""  # from a BlockedError
        self._began: float | None = None
        self._seconds: float | None = None
        self._report: StepReport | None = None

    async def perform(self, action: Action, limit: int) -> Receipt:
        """Begin, run and commit. If it is cancelled, what it had done so far is still committed."""
        try:
            await self.begin(action)
            await self.run(action)
        finally:
            receipt = self.receipt(limit)
            if self.intent.call_id in self.session.state.started_tools:
                await to_completion(receipt.commit())
        return receipt

    async def begin(self, action: Action, *, under_way: bool = False) -> None:
        """Commit the intent, and see to it that the action's changes to files can be undone.

        Unless it only reads, the intent is on disk before this returns. `under_way`: it has begun elsewhere,
        so the latest changes may be its own.
        """
        root, may_change = self.session.root, self.intent.effect != "read"
        tracker = root.changes if may_change and not action.remote else None
        planned = list(planned_changes(action.writes))
        if tracker and not (planned or under_way):
            await tracker.catch_up()

        def keep_files(db: Db, seq: int) -> None:
            file_changes.insert(
                db,
                root.id,
                (StepChange(seq=self.session.step_in_root(seq), change=each) for each in planned),
                root.secrets.are_in,
            )

        if action.guard:
            self.intent = replace(self.intent, confined=True, opens_git=action.guard.opens_git)
        seq = await self.session.append(self.intent, also=keep_files, durable=may_change)
        if action.sub_run:
            root.sub_run_steps[action.sub_run] = seq
        if tracker and planned:
            tracker.expect(action.writes)
        elif tracker:
            call = self._step_name(self.intent.call_id)
            tracker.open(
                Step(
                    call=call,
                    seq=self.session.step_in_root(seq),
                    was_idle=action.was_idle,
                    guard=action.guard,
                    names=action.changes,
                    only_serves=action.only_serves,
                )
            )
        self._began = time.monotonic()

    async def run(self, action: Action) -> None:
        """Run the action, and set `result` however it ends. Only a cancellation is passed on."""
        self._began = time.monotonic()
        try:
            self.result = await action.run()
        except (AmosError, OSError) as error:
            detail, self.advice = (
                (NOBODY_TO_ASK, error.advice) if isinstance(error, BlockedError) else ("", "")
            )
            self.result = ToolResult(content=str(error), outcome=Outcome(status="failed", detail=detail))
        except asyncio.CancelledError:
            self.cut_off(action.partial() if action.partial else ToolResult(content=""))
            raise
        except Exception as fault:  # a bug in the tool: it is logged and shown, and the session goes on
            log.exception("tool raised")
            self.cut_off(ToolResult(content=f"{type(fault).__name__}: {fault}"), "failed")
        finally:
            self._seconds = time.monotonic() - self._began
            await self.find_changes()

    async def find_changes(self, call_id: str = "") -> None:
        """Store what the action changed, once `result` is final. For a job, give the call that started it."""
        tracker, name = self.session.root.changes, self._step_name(call_id or self.intent.call_id)

        async def close(tracker: ChangeTracker) -> None:
            self._report = await tracker.close(name, goes_on=self.result.starts_job is not None)

        if tracker and not self._report and tracker.is_open(name):
            await to_completion(close(tracker))

    def _step_name(self, call_id: str) -> str:
        return f"{self.session.id}/{call_id}"

    def cut_off(self, so_far: ToolResult, status: Status = "cancelled") -> None:
        """Record that the action started and was not seen to end.

        Only a read is then known to have changed nothing.
        """
        outcome = Outcome(status=status, completion="settled" if self.intent.effect == "read" else "unknown")
        self.result = replace(so_far, outcome=outcome)

    def receipt(self, limit: int, also_ends: int | None = None) -> Receipt:
        """The outcome, ready to commit, with at most `limit` tokens shown to the model."""
        result = (
            _with_report(self.result, self._report, self.intent.confined) if self._report else self.result
        )
        outcome = result.outcome
        log.info("tool: %s, %s", outcome.status, outcome.completion)
        if self._seconds is None and self._began is not None and outcome.completion != "not_started":
            self._seconds = time.monotonic() - self._began
        return Receipt(
            self.session,
            self.intent,
            result,
            arguments=self.arguments,
            limit=limit,
            seconds=self._seconds,
            also_ends=also_ends,
        )


def _with_report(result: ToolResult, report: StepReport, confined: bool) -> ToolResult:
    """Add what a step changed to its result. A confined one can change nothing else, so its outcome is known."""
    outcome, told, notices = result.outcome, "", []
    if confined and report.complete and outcome.completion == "unknown":
        outcome = replace(outcome, completion="settled")
        changed = f"It had changed: {listed(report.changed)}" if report.changed else "It had changed no file"
        told = f"It was cut off in the sandbox. {changed}."
    if report.set_aside:
        notices.append(
            f"A command in the sandbox may not write {listed(report.set_aside)}, so what it made there "
            f"was renamed to end in {SUFFIX}."
        )
    if report.lost:
        notices.append(f"Undo has no copy of {listed(report.lost)}.")
    remarks = "".join(f"\n[{remark}]" for remark in (told, *notices) if remark)
    return replace(
        result,
        content=result.content + remarks
        if isinstance(result.content, str)
        else result.content + os.fsencode(remarks * (not result.image)),
        outcome=outcome,
        notice=" ".join(filter(None, [result.notice, *notices])),
        changed=report.changed,
    )


def never_started(status: Status, message: str, detail: str = "") -> ToolResult:
    return ToolResult(
        content=message, outcome=Outcome(status=status, completion="not_started", detail=detail)
    )
