"""Recording how a job ended: in the log, and on the receipt of the call that started it."""

import asyncio

from msgspec.structs import replace

from amos_tui.agent.recorder import ActionRecorder
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.outcomes import Outcome
from amos_tui.session.journal import Session
from amos_tui.tools.shell.jobs import Job
from amos_tui.tools.tool import ToolResult

JOB_TOOL = "job"
END_TOKENS = 2000  # of its last output, at most


async def record_end(job: Job) -> ToolFinished | None:
    """Wait for a job to end, and record how it did.

    Returns None if the store refused; the next run then records its end as unknown.
    """
    session = job.session
    session.root.channel.publish(Changed(topic="jobs"))
    await job.process.finished()
    session.root.channel.publish(Changed(topic="jobs"))
    await _start_is_recorded(job)
    try:
        return await commit_end(session, job.number, job.outcome, job.take_unread())
    except AmosError as error:
        text = f"Job {job.number} ended ({job.state}), but that could not be saved. {error}"
        session.root.channel.publish(Announcement(text=text, level="error"))
        return None
    finally:
        session.live_jobs.discard(job.number)


async def commit_end(session: Session, number: int, outcome: Outcome, output: bytes) -> ToolFinished:
    """Commit a job's receipt, and give the call that started it the same outcome."""
    started, route = session.state.jobs[number], session.state.route
    intent = replace(
        started.intent, call_id=f"job_{number}", tool=JOB_TOOL, summary=f"{number}: {started.intent.summary}"
    )
    if intent.effect == "read":
        outcome = replace(outcome, completion="settled")
    recorder = ActionRecorder(session, intent, "")
    recorder.result = ToolResult(content=output, outcome=outcome, ends_job=number)
    await recorder.find_changes(started.intent.call_id)
    limit = min(END_TOKENS, route.target.window // 10) if route else END_TOKENS
    receipt = recorder.receipt(limit, also_ends=started.record)
    await receipt.commit()
    return receipt.event


async def _start_is_recorded(job: Job) -> None:
    """Wait until the job's start is logged.

    A quick job can end before the call that started it has its receipt.
    """
    news = asyncio.Event()
    unsubscribe = job.session.channel.subscribe(lambda _: news.set())
    try:
        while job.number not in job.session.state.jobs:
            await news.wait()
            news.clear()
    finally:
        unsubscribe()
