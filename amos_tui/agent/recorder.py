"""The one way to record an action: its intent, its run and its outcome.

A model's calls, a routine's steps, a harness's calls, `!command` and the completion check all go through it.
"""

import asyncio
import logging
import time
from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.agent.receipts import Receipt
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import AmosError, BlockedError
from amos_tui.schema.events.tools import ToolStarted
from amos_tui.schema.outcomes import FileChange, Outcome, Status
from amos_tui.session.journal import Session
from amos_tui.store import file_changes
from amos_tui.store.database import Db
from amos_tui.tools.tool import Action, ToolResult

NOBODY_TO_ASK = "nobody to ask"
STOPPED_FIRST = "The run was stopped first."
log = logging.getLogger(__name__)


class ActionRecorder:
    """Records one action. Call `perform`, or its parts where actions run in parallel or elsewhere."""

    def __init__(self, session: Session, intent: ToolStarted, arguments: str) -> None:
        self.session, self.intent, self.arguments = session, intent, arguments
        self.result = never_started("cancelled", STOPPED_FIRST)  # always the truth so far
        self._began: float | None = None
        self._seconds: float | None = None

    async def perform(self, action: Action, limit: int) -> Receipt:
        """Begin, run and commit. If it is cancelled, what it had done so far is still committed."""
        try:
            await self.begin(action.changes)
            await self.run(action)
        finally:
            receipt = self.receipt(limit)
            if self.intent.call_id in self.session.state.started_tools:
                await to_completion(receipt.commit())
        return receipt

    async def begin(self, changes: Sequence[FileChange] = ()) -> None:
        """Commit the intent, with copies of the files that it will change.

        Unless it only reads, it is on disk before this returns.
        """
        root = self.session.root

        def keep_files(db: Db, seq: int) -> None:
            for change in changes:
                file_changes.insert(db, root.id, root.state.seq if self.session.parent else seq, change)

        await self.session.append(self.intent, also=keep_files, durable=self.intent.effect != "read")
        self._began = time.monotonic()

    async def run(self, action: Action) -> None:
        """Run the action, and set `result` however it ends. Only a cancellation is passed on."""
        self._began = time.monotonic()
        try:
            self.result = await action.run()
        except (AmosError, OSError) as error:
            detail = NOBODY_TO_ASK if isinstance(error, BlockedError) else ""
            self.result = ToolResult(content=str(error), outcome=Outcome(status="failed", detail=detail))
        except asyncio.CancelledError:
            self.cut_off(action.partial() if action.partial else ToolResult(content=""))
            raise
        except Exception as fault:  # a bug in the tool: it is logged and shown, and the session goes on
            log.exception("tool raised")
            self.cut_off(ToolResult(content=f"{type(fault).__name__}: {fault}"), "failed")
        finally:
            self._seconds = time.monotonic() - self._began

    def cut_off(self, so_far: ToolResult, status: Status = "cancelled") -> None:
        """Record that the action started and was not seen to end.

        Only a read is then known to have changed nothing.
        """
        outcome = Outcome(status=status, completion="settled" if self.intent.effect == "read" else "unknown")
        self.result = replace(so_far, outcome=outcome)

    def receipt(self, limit: int, also_ends: int | None = None) -> Receipt:
        """The outcome, ready to commit, with at most `limit` tokens shown to the model."""
        outcome = self.result.outcome
        log.info("tool: %s, %s", outcome.status, outcome.completion)
        if self._seconds is None and self._began is not None and outcome.completion != "not_started":
            self._seconds = time.monotonic() - self._began
        return Receipt(
            self.session,
            self.intent,
            self.result,
            arguments=self.arguments,
            limit=limit,
            seconds=self._seconds,
            also_ends=also_ends,
        )


def never_started(status: Status, message: str, detail: str = "") -> ToolResult:
    return ToolResult(
        content=message, outcome=Outcome(status=status, completion="not_started", detail=detail)
    )
