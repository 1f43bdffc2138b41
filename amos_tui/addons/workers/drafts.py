"""Draft receipts, stored while a run goes on, so that a run that is killed gets a receipt too."""

import logging

from msgspec.structs import replace

from amos_tui.addons.workers.effects import INVOKE
from amos_tui.addons.workers.receipt import ReceiptBuilder
from amos_tui.agent.spec import RunResult
from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded, RequestSent
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.events.workers import WorkerEnded, WorkerStarted
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.session.lock import WriterLock
from amos_tui.store import events, sessions, workers
from amos_tui.store.codec import decode, encode
from amos_tui.store.database import Db, Store

KILLED = RunResult(status="failed", reason="AMOS stopped during this run.")
log = logging.getLogger(__name__)


async def keep(session: Session, receipt_builder: ReceiptBuilder) -> None:
    try:
        await session.store.write(
            workers.save_draft, receipt_builder.receipt["runId"], session.clean(receipt_builder)[1]
        )
    except StoreError as error:  # the run's end reports it, if the receipt cannot be saved then either
        log.error("a receipt's draft was not saved", exc_info=error)


async def finish_abandoned(store: Store, idle: Session | None = None) -> list[Json]:
    """Save a receipt for each run whose process is gone, and return them.

    `idle` is a session whose lock we hold, and in which nothing is running.
    """
    finished = []
    for run, draft in (await store.read(workers.drafts)).items():
        session = draft["receipt"]["metadata"]["session"]
        lock = WriterLock(store.path, session)
        if (idle and idle.id == session and not idle.read_only) or lock.acquire():
            try:
                finished += await store.write(_finish, run)
            finally:
                lock.release()
    return finished


def _finish(db: Db, run: str) -> list[Json]:
    if not (draft := workers.drafts(db).get(run)):  # it ended just before we took its lock
        return []
    receipt_builder = decode(ReceiptBuilder, encode(draft))
    own_log = receipt_builder.receipt["metadata"]["log"]
    if not sessions.starting_with(db, own_log):  # deleted, and with it what the run went on to do
        workers.drop_draft(db, run)
        return []
    receipt = _replayed(receipt_builder, list(events.between(db, own_log, after=receipt_builder.seq - 1)))
    workers.save_receipt(db, receipt_builder.worker, receipt)
    return [receipt]


def _replayed(receipt_builder: ReceiptBuilder, tail: list[Logged]) -> Json:
    """Complete a killed run's receipt from the rest of its log.

    `tail` starts with the last event that the builder followed. The session itself is left as it is.
    """
    last, tools, requests = tail[0], dict[str, Logged](), set[int]()
    for logged in tail[1:]:
        match event := logged.event:
            case WorkerEnded():
                return event.receipt
            case WorkerStarted():
                break
            case ToolStarted():
                tools[event.call_id] = logged
            case ToolFinished():
                tools.pop(event.call_id, None)
            case RequestSent():
                requests.add(logged.seq)
            case CallEnded() if event.session == receipt_builder.receipt["metadata"]["log"]:
                requests.discard(event.request)
        receipt_builder.follow(logged)
        last = logged if isinstance(event, ToolStarted | RequestSent) else last  # not when it was reopened
    receipt_builder.attempt.calls += len(requests)
    for logged in tools.values():
        intent = logged.event
        assert isinstance(intent, ToolStarted)
        lost = ToolFinished(
            call_id=intent.call_id,
            tool=intent.tool,
            summary=intent.summary,
            effect=intent.effect,
            outcome=Outcome(status="cancelled", completion="unknown"),
            text="",
        )
        receipt_builder.follow(replace(logged, event=lost))
        if intent.tool == INVOKE:  # a call of the sibling's may have been under way
            requests.add(logged.seq)
    receipt_builder.attempt.uncounted += len(requests)
    receipt_builder.attempt.unpriced += len(requests)
    return receipt_builder.close(KILLED, at=last.at)
