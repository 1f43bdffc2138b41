"""Runs one turn of a harness to its end, whether it finishes, fails, is stopped or is detached."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from msgspec.structs import replace

from amos_tui.addons.runtimes.conversation import Conversation
from amos_tui.addons.runtimes.observer import TurnObserver
from amos_tui.agent.envelope import Envelope
from amos_tui.agent.schema_check import parse_and_check
from amos_tui.agent.spec import Hooks, RunResult
from amos_tui.harness.driver import Driver, HarnessError, HarnessLostError
from amos_tui.harness.events import Ending
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import Noticed, RunEnded
from amos_tui.schema.live import Activity
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session

STOP_SECONDS = 10
RESUME_HINT = "/runtime resume follows it, and /runtime stop ends it."
_DETACHED = RunResult(status="interrupted", reason=f"Detached: the turn goes on without AMOS. {RESUME_HINT}")


class HarnessRun(Envelope):
    """One turn of a harness. Cancelling it stops the turn, unless `detaching` is set."""

    def __init__(
        self,
        session: Session,
        clock: Hooks,
        conversation: Conversation,
        driver: Driver,
        observer: TurnObserver,
        opening: Callable[[], Awaitable[None]],
        turn: Callable[[], Coroutine[Any, Any, Ending]],
        schema: Json | None,
    ) -> None:
        super().__init__(session, [clock])
        self._conversation, self._driver, self._observer = conversation, driver, observer
        self._opening, self._turn, self._schema = opening, turn, schema
        self._task: asyncio.Task[Ending] | None = None
        self.blocked, self.detaching = observer.tools.blocked, False

    async def start(self) -> None:
        await self._opening()

    async def work(self) -> RunResult:
        observer = self._observer
        self._task = task = asyncio.create_task(self._turn())
        await asyncio.wait([task])
        with self._conversation.showing_faults():
            if not isinstance(reported := task.result(), Ending):
                raise TypeError(f"run() must return an Ending, not {type(reported).__name__}")
        await observer.finish_message(reported.status)
        if self._schema is not None and reported.status == "done":
            observer.text = json.dumps(parse_and_check(observer.text, self._schema), ensure_ascii=False)
        return RunResult(status=reported.status, reason=reported.reason)

    def result_of(self, error: AmosError | asyncio.CancelledError) -> RunResult:
        if isinstance(error, HarnessError):
            unknown = isinstance(error, HarnessLostError) or self._conversation.unfinished
            after = f" This turn: outcome unknown. {self._next_step('The next prompt starts it again.')}"
            return RunResult(status="failed", reason=f"{error}{after * unknown}")
        detached = self.detaching and isinstance(error, asyncio.CancelledError)
        return _DETACHED if detached else super().result_of(error)

    async def wind_down(self) -> None:
        stopping = lost = False
        if task := self._task:
            if stopping := not task.done() and self.result is not _DETACHED:
                await self._halt(task)
            if lost := not task.done() or task.cancelled() or task.exception() is not None:
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)
                await self._conversation.release()
        await self._observer.finish_message(self.result.status)
        if stopping and lost:
            after = self._next_step("Its process was ended, but what it had started may still run.")
            text = f"{self._conversation.name} did not confirm the stop: outcome unknown. {after}"
            await self.session.append(Noticed(text=text, level="warning"))
        await self._observer.close(self.result.status)
        self.result = replace(self.result, text=self._observer.text)

    def closing_events(self, ended: RunEnded) -> list[Event]:
        model = self._observer.model or "model not reported"
        return [replace(ended, model=model, route_reason=f"runtime {self._conversation.name}")]

    async def _halt(self, task: "asyncio.Task[Ending]") -> None:
        """Ask the harness to stop, and wait for it to end the turn. The request alone proves nothing."""
        self.session.channel.publish(Activity(label=f"stopping {self._conversation.name}"))
        self._observer.tools.stop()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STOP_SECONDS):
                with contextlib.suppress(HarnessError), self._conversation.showing_faults():
                    while not task.done() and not await self._driver.stop():
                        await asyncio.wait([task], timeout=0.05)
                await asyncio.wait([task])  # also after a refusal: the turn may have ended meanwhile

    def _next_step(self, for_a_process: str) -> str:
        return RESUME_HINT if self._conversation.unfinished else for_a_process
