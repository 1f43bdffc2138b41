"""Commands that go on in the background. Each belongs to a session, and none outlives it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from amos_tui.schema.errors import ToolError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.outcomes import Outcome
from amos_tui.session.journal import Session
from amos_tui.tools.shell.process import ShellProcess


@dataclass(eq=False)
class Job:
    """A shell command that runs in the background."""

    number: int
    session: Session
    process: ShellProcess
    overdue: bool  # it outlasted its timeout, so it was meant to run to its end
    private: bool
    read: int = 0  # bytes of its output that the model has had
    stopped: Outcome | None = None  # its outcome, if we ended it
    recording: "asyncio.Task[ToolFinished | None]" = field(init=False)

    @property
    def outcome(self) -> Outcome:
        if self.process.active:
            return Outcome(status="running", completion="running")
        return self.stopped or exit_outcome(self.process.exit_code)

    @property
    def state(self) -> str:
        if self.process.active:
            return "running"
        return "stopped" if self.stopped else f"exit {self.process.exit_code}"

    def take_unread(self) -> bytes:
        fresh, self.read = self.process.received - self.read, self.process.received
        return self.process.output()[0][-fresh:] if fresh else b""

    async def stop(self, why: str, *, on_purpose: bool = True) -> None:
        """Stop the job, and return once its end is recorded."""
        if self.process.active:
            known = on_purpose or not self.overdue
            self.stopped = Outcome(
                status="cancelled", completion="settled" if known else "unknown", detail=why
            )
            await self.process.stop()
        if self.number in self.session.state.jobs:
            await asyncio.wait([self.recording])


RecordEnd = Callable[[Job], Awaitable[ToolFinished | None]]


class Jobs:
    """The background jobs, by number."""

    def __init__(self, record_end: RecordEnd) -> None:
        """`record_end` waits for a job, and commits how it ended."""
        self._record_end = record_end
        self.by_number: dict[int, Job] = {}
        self.foreground: set[ShellProcess] = set()  # the commands that a call is waiting for
        self._last: dict[str, int] = {}  # by session, its sub-runs' numbers included

    def add(self, session: Session, process: ShellProcess, *, overdue: bool, private: bool) -> Job:
        root = session.root
        self._last[root.id] = number = max(root.state.last_job, self._last.get(root.id, 0)) + 1
        self.by_number[number] = job = Job(number, session, process, overdue, private)
        session.live_jobs.add(number)
        job.recording = asyncio.ensure_future(self._record_end(job))
        return job

    def send_to_background(self) -> int:
        """Have the commands that are being waited for go on as jobs. Returns how many."""
        count = len(self.foreground)
        self.foreground.clear()
        return count

    @property
    def running(self) -> list[Job]:
        return [job for job in self.by_number.values() if job.process.active]

    def find(self, number: int, *, for_model: bool = False) -> Job:
        known = {n: job for n, job in self.by_number.items() if not (for_model and job.private)}
        if number not in known:
            raise ToolError(f"There is no job {number}. Jobs: {', '.join(map(str, known)) or 'none'}.")
        return known[number]

    async def end_those_of(self, session: Session, why: str) -> None:
        """Stop and forget the jobs of a session and its sub-runs."""
        jobs = [job for job in self.by_number.values() if session in (job.session, job.session.root)]
        await asyncio.gather(*(job.stop(why, on_purpose=False) for job in jobs))
        for job in jobs:
            job.recording.cancel()  # if its start was never recorded
            job.session.live_jobs.discard(job.number)
            self.by_number.pop(job.number, None)


def exit_outcome(code: int | None) -> Outcome:
    return Outcome(status="failed" if code else "succeeded", detail=f"exit {code}" if code else "")
