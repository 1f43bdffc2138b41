"""Starting a routine, and resuming it once it has stopped."""

import asyncio
from copy import deepcopy
from pathlib import Path
from typing import get_args

from amos_tui.addons.routines.catalogue import Catalogue, check_params
from amos_tui.addons.routines.confirm_and_retry import (
    Record,
    confirmation,
    permission_to_retry,
    permission_to_skip,
)
from amos_tui.addons.routines.definition import CAP_NAMES
from amos_tui.addons.routines.display import Display
from amos_tui.addons.routines.plan import Plan
from amos_tui.addons.routines.preparation import Preparation
from amos_tui.addons.routines.progress import Progress
from amos_tui.addons.routines.run import RoutineRun
from amos_tui.addons.routines.walker import Walker
from amos_tui.agent.account import Amounts
from amos_tui.agent.envelope import STOPPED
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.schema.events.limits import Measure
from amos_tui.schema.events.routines import RoutineResumed, RoutineStarted, RoutineStopped
from amos_tui.schema.live import Announcement
from amos_tui.store import events
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.limits import Limits
from amos_tui.workbench.features.memory import Memory
from amos_tui.workbench.features.task import Tasks
from amos_tui.workbench.features.trust import Trust

OPERATION = "a routine"
_HOW_TO_RAISE: dict[Measure, str] = {
    kind: f"/routine resume {word}=AMOUNT raises it, and goes on." for word, kind in CAP_NAMES.items()
}


class RoutineService:
    """Starts, resumes and cancels the routines of one session, which has one routine at a time."""

    def __init__(
        self, bench: Workbench, limits: Limits, memory: Memory, tasks: Tasks, trust: Trust, helpers: Helpers
    ) -> None:
        self._limits, self._memory, self._helpers = limits, memory, helpers
        self._bench, self._session = bench, bench.session
        self.catalogue = Catalogue(bench.folders.config, bench.workspace)
        self.progress: Progress | None = None
        self._preparation, self._display = Preparation(bench, self.catalogue, trust), Display(tasks)
        self._unsubscribe = self._session.channel.subscribe(self._follow)

    def close(self) -> None:
        self._unsubscribe()
        self._adopt(None)

    async def latest(self) -> Progress:
        if not self.progress:
            for start in await self._session.store.read(
                events.latest, self._session.id, (RoutineStarted,), 1
            ):
                self._adopt(await Progress.load(self._session, start))
        if not self.progress:
            raise UsageError(
                "No routine has run in this session. /routine list shows those that you can run."
            )
        return self.progress

    async def read(self, path: Path) -> tuple[str, Plan, dict[str, str]]:
        """The file's text, its plan and its callbacks."""

        def read() -> tuple[str, Plan, dict[str, str]]:
            plan = Plan(text := self.catalogue.read(path), path)
            return text, plan, self.catalogue.callbacks(plan)

        return await asyncio.to_thread(read)

    async def start(self, path: Path, params: dict[str, str]) -> RunResult:
        return await self._bench.runs.operate(OPERATION, lambda: self._start(path, params)) or STOPPED

    async def resume(self, caps: dict[Measure, float]) -> RunResult:
        progress = await self._stopped_routine()
        if progress.state == "failed":
            raise UsageError(
                f"The routine {progress.started.name} failed. /routine retry tries that step again."
            )
        return await self._carry_on(progress, None, caps)

    async def confirm(self, proof: str, output: str | None) -> RunResult:
        progress = await self._stopped_routine()
        return await self._carry_on(progress, confirmation(progress, proof, output), {})

    async def retry(self) -> RunResult:
        progress = await self._stopped_routine()
        return await self._carry_on(progress, permission_to_retry(progress), {})

    async def skip(self, *, later_ones_too: bool) -> RunResult:
        progress = await self._stopped_routine()
        return await self._carry_on(progress, permission_to_skip(progress, later_ones_too=later_ones_too), {})

    async def cancel(self) -> Progress:
        if self._bench.runs.activity == OPERATION:
            await self._bench.runs.stop()
        progress = await self._stopped_routine()
        await progress.record(RoutineStopped(ending="cancelled"))
        return progress

    async def _stopped_routine(self) -> Progress:
        self._bench.runs.require_idle("change the routine")
        progress = await self.latest()
        if progress.state in ("completed", "cancelled"):
            raise UsageError(f"The routine {progress.started.name} is {progress.state} already.")
        if not progress.is_open:
            raise UsageError(
                f"This is a copy of session {progress.started.session}. Its routine can go on only there, "
                "or its steps could run twice."
            )
        return progress

    async def _start(self, path: Path, params: dict[str, str]) -> RunResult:
        session = self._session
        if (old := self.progress) and old.is_open and old.state != "failed":
            raise UsageError(
                f"The routine {old.started.name} is {old.state}. Finish it with /routine resume or "
                "/routine confirm, or end it with /routine cancel."
            )
        text, plan, callbacks = await self.read(path)
        if plan.unfillable:  # now, and not after the work that comes before that step
            raise ConfigError("\n".join([*plan.unfillable, "Nothing ran."]))
        check_params(plan, params)
        spec = await self._preparation.spec_for(plan, callbacks, plan.routine.steps)
        started = RoutineStarted(
            session=session.id,
            name=path.stem,
            path=str(path),
            text=text,
            callbacks=callbacks,
            params=params,
            caps=self._caps(plan),
        )
        for warning in plan.warnings:
            self._bench.channel.publish(Announcement(text=warning, level="warning"))
        if not session.info.title:
            await session.update_info(title=f"Routine {started.name}")
        progress = await asyncio.to_thread(Progress, session, session.clean(started)[0])
        self._adopt(progress)
        try:
            return await self._go(progress, started, spec, {})
        finally:
            if progress.state == "interrupted":  # its start was not stored, so there is nothing to resume
                self._adopt(None)

    def _caps(self, plan: Plan) -> dict[Measure, float]:
        """The routine's caps: for each measure, the lower of the file's cap and the run's."""
        caps: dict[Measure, float] = {
            kind: cap for kind in get_args(Measure) if (cap := getattr(plan.routine.limits, kind))
        }
        for cap in self._limits.caps():
            if cap.scope == "run":
                caps[cap.kind] = min(cap.amount, caps.get(cap.kind, cap.amount))
        return caps

    async def _carry_on(
        self, progress: Progress, record: Record | None, caps: dict[Measure, float]
    ) -> RunResult:
        async def work() -> RunResult:
            left = [task for task in progress.plan.routine.steps if not progress.step(task.name).settled]
            spec = await self._preparation.spec_for(progress.plan, progress.started.callbacks, left)
            if record:
                await record()
            resumed = RoutineResumed(name=progress.started.name, caps=progress.caps | caps)
            return await self._go(progress, resumed, spec, caps)

        return await self._bench.runs.operate(OPERATION, work) or STOPPED

    async def _go(
        self,
        progress: Progress,
        opening: RoutineStarted | RoutineResumed,
        spec: RunSpec,
        raised: dict[Measure, float],
    ) -> RunResult:
        limits = self._limits
        limits.account.carry_on(
            deepcopy(progress.spend),
            progress.seconds,
            _of_a_run(opening.caps),
            _of_a_run(raised),
            _HOW_TO_RAISE,
        )
        walker = Walker(progress, spec, self._memory, self._helpers)
        return await RoutineRun(progress, opening, spec, walker, limits).execute()

    def _adopt(self, progress: Progress | None) -> None:
        self.progress = progress
        self._display.show(progress)

    def _follow(self, signal: object) -> None:
        if self.progress and isinstance(signal, Logged):
            self.progress.follow(signal)
            if isinstance(signal.event, UserSaid) and not self.progress.is_open:
                self._adopt(None)  # the conversation has moved on, so clear the pane


def _of_a_run(caps: dict[Measure, float]) -> Amounts:
    return {("run", kind): amount for kind, amount in caps.items()}
