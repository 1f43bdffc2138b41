"""The lifecycle that every run shares: prepare, start, catch failures, close open calls, end.

The loop, routines, workers and external runtimes each supply only their own start and work.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager

from msgspec.structs import replace

from amos_tui.agent.recovery import recover, run_ended, settle
from amos_tui.agent.spec import Hooks, RunResult
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import INTERNAL_ERROR, AmosError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.session.journal import Session

STOPPED = RunResult(status="cancelled", reason="Stopped.")


class Envelope(ABC):
    """The base class of every kind of run.

    However a run ends, its log is left complete: every call has a result, and the run has an end.
    """

    def __init__(self, session: Session, hooks: Sequence[Hooks]) -> None:
        self.session, self.hooks = session, hooks
        self.result = RunResult(status="failed", reason=INTERNAL_ERROR)
        self.blocked: dict[
            str, str
        ] = {}  # the calls that nobody could approve or a rule refused, with advice

    @abstractmethod
    async def start(self) -> None:
        """Commit `RunStarted`, with whatever opens the run."""

    @abstractmethod
    async def work(self) -> RunResult:
        """Do the run's own work. It may raise an AmosError, or be cancelled."""

    def result_of(self, error: AmosError | asyncio.CancelledError) -> RunResult:
        """The result of a run that raised."""
        return RunResult(status=error.status, reason=str(error)) if isinstance(error, AmosError) else STOPPED

    async def wind_down(self) -> None:  # noqa: B027
        """Stop what the work left going, and complete `result`. No cancellation can cut this short."""

    def closing_events(self, ended: RunEnded) -> list[Event]:
        """The events that end the run, committed together."""
        return [ended]

    async def execute(self) -> RunResult:
        """Do the whole run and return its result.

        An expected failure is a result, unless nothing was stored. A cancellation is recorded, and then
        passed on.
        """
        session, began = self.session, time.monotonic()
        await recover(session)
        await self._catch_up_with_jobs()
        if session.task_id != session.root.id:  # another session may have edited the task
            await session.refresh_task()
        try:
            with self.catching():
                await self.start()
                async with AsyncExitStack() as held:
                    for hooks in self.hooks:
                        await held.enter_async_context(hooks.around_run(session))
                    self.result = await self.work()
        finally:
            if session.state.running:
                await to_completion(self._end(time.monotonic() - began))
        return self.result

    @contextmanager
    def catching(self, *, before_start: bool = False) -> Iterator[None]:
        """Turn a failure or a stop inside the block into `result`.

        With `before_start`, also if the run is not stored yet.
        """
        try:
            yield
        except AmosError as error:
            if not (self.session.state.running or before_start):
                raise
            self.result = self._masked(self.result_of(error))
        except asyncio.CancelledError as stop:
            self.result = self.result_of(stop)
            raise

    async def _end(self, seconds: float) -> None:
        session = self.session
        await self.wind_down()
        if self.blocked and self.result.status in ("done", "limit"):
            advice = filter(None, dict.fromkeys(self.blocked.values()))
            reason = "\n".join(
                [f"Not done, for want of permission or an answer: {'; '.join(self.blocked)}", *advice]
            )
            self.result = replace(self.result, status="blocked", reason=reason)
        self.result = result = self._masked(self.result)
        await settle(session)
        await self._catch_up_with_jobs()
        ended = run_ended(session, RunEnded(status=result.status, reason=result.reason, seconds=seconds))
        await session.append(*self.closing_events(ended))
        for hooks in self.hooks:
            await hooks.after_run(session, result)
        await session.checkpoint()

    async def _catch_up_with_jobs(self) -> None:
        """Mark the run's start or end for undo, which puts changes down to a job only during a run."""
        if (tracker := self.session.changes) and self.session.live_jobs:
            await tracker.catch_up()

    def _masked(self, result: RunResult) -> RunResult:
        clean = self.session.clean_text
        return replace(result, text=clean(result.text), reason=clean(result.reason))
