"""A routine's progress, rebuilt from its session's log."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from amos_tui.addons.routines.plan import Plan
from amos_tui.evidence.capture import capture
from amos_tui.schema.errors import AmosError, RunStatus
from amos_tui.schema.events.base import Event, Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.events.routines import (
    Awaited,
    RoutineResumed,
    RoutineStarted,
    RoutineStopped,
    StepMoved,
)
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.evidence import MAX_RECORD_BYTES, Capture
from amos_tui.session.journal import Session
from amos_tui.state.spend import Spend
from amos_tui.store import events, evidence
from amos_tui.store.database import Db

_FOLLOWED = (RoutineResumed, StepMoved, RoutineStopped, CallEnded, ToolFinished, RunEnded)


class HaltedError(Exception):
    """The routine can go no further. The step that halted it has already recorded why."""

    def __init__(self, step: StepMoved) -> None:
        super().__init__(step.detail)
        self.step = step

    @property
    def status(self) -> RunStatus:
        if self.step.status == "failed":
            return "failed"
        return "limit" if self.step.awaits == "limit" else "blocked"


class Progress:
    """The state of a routine's steps and its spend, updated from each logged event."""

    def __init__(self, session: Session, started: RoutineStarted) -> None:
        self.session, self.started = session, started
        self.plan = Plan(started.text, Path(started.path))
        self.caps = started.caps
        self.steps: dict[str, StepMoved] = {}
        self.unsettled: dict[str, dict[str, StepMoved]] = defaultdict(dict)  # by task name, then path
        self.tallies: dict[str, Counter[str]] = defaultdict(Counter)  # by task name
        self.skipped: dict[str, dict[int, StepMoved]] = defaultdict(dict)  # by a flow's path, then index
        self.receipts: dict[str, ToolFinished] = {}  # by call id, until the call's step is settled
        self.stopped: RoutineStopped | None = None
        self.running = False
        self.spend, self.seconds, self.tool_steps = Spend(), 0.0, 0
        self.on_change: Callable[[], None] = lambda: None
        self._calls: set[str] = set()
        self._last_at = 0.0

    @classmethod
    async def load(cls, session: Session, start: Logged) -> "Progress":
        def replay(db: Db) -> Progress:
            assert isinstance(start.event, RoutineStarted)
            progress = cls(session, start.event)
            progress.follow(start)
            logs = [events.between(db, session.id, after=start.seq, kind=kind) for kind in _FOLLOWED]
            for logged in heapq.merge(*logs, key=attrgetter("seq")):
                progress.follow(logged)
            return progress

        return await session.store.read(replay)

    @property
    def state(self) -> str:
        return self.stopped.ending if self.stopped else "running" if self.running else "interrupted"

    @property
    def is_open(self) -> bool:
        """Whether the routine can continue in this session."""
        return self.state not in ("completed", "cancelled") and self.started.session == self.session.id

    def follow(self, signal: Logged) -> None:
        match event := signal.event:
            case RoutineStarted() | RoutineResumed():
                self.caps, self.stopped, self.running, self._last_at = event.caps, None, True, signal.at
            case StepMoved():
                self._tick(signal.at)
                self._moved(event)
            case RoutineStopped():
                self._tick(signal.at)
                self.stopped = event
            case CallEnded() if self.running:
                self.spend.add(event)
            case ToolFinished() if event.call_id in self._calls:
                self.receipts[event.call_id] = event
                self.tool_steps += event.outcome.completion != "not_started"
            case RunEnded() if self.running:
                self.running = False
            case _:
                return
        self.on_change()

    def step(self, path: str) -> StepMoved:
        return self.steps.get(path) or StepMoved(path=path)

    def all_skipped(self) -> list[StepMoved]:
        return [marks[index] for marks in self.skipped.values() for index in sorted(marks)]

    async def move(self, path: str, captures: Sequence[Capture] = (), **changes: Any) -> StepMoved:
        """Record a change to a step. What says why it stopped is cleared, unless it is given."""
        afresh: dict[str, Any] = {"detail": "", "awaits": None, "doubts": (), "general": False}
        await self.record(replace(self.step(path), **afresh | changes), captures=captures)
        return self.steps[path]

    async def record(self, *new: Event, captures: Sequence[Capture] = ()) -> None:
        await self.session.append(*new, captures=captures)

    async def move_with_output(self, path: str, text: str, **changes: Any) -> StepMoved:
        """Record a step with its output, which must be masked already."""
        kept = capture(self.session, "routine", f"{self.started.name} {path}", _encoded(text), derived=True)
        if kept.record.cut:
            raise AmosError(f"Its output is over {MAX_RECORD_BYTES >> 20} MiB, and would be cut.")
        return await self.move(path, [kept], output=kept.record.number, **changes)

    async def wait(self, path: str, awaits: Awaited, detail: str, **changes: Any) -> HaltedError:
        """Record that a step is waiting, and return the error for the caller to raise."""
        return HaltedError(
            await self.move(path, status="waiting_external", awaits=awaits, detail=detail, **changes)
        )

    async def fail(self, path: str, detail: str, *, general: bool = False) -> HaltedError:
        """Record that a step failed, and return the error for the caller to raise."""
        return HaltedError(await self.move(path, status="failed", detail=detail, general=general))

    async def read(self, number: int) -> str:
        body = await self.session.store.read(evidence.content, self.session.id, number)
        if body is None:
            raise AmosError(f"It needs e{number}, which was purged.")
        return body.decode(errors="surrogateescape")

    def _tick(self, now: float) -> None:
        if self.running:
            self.seconds, self._last_at = self.seconds + max(0, now - self._last_at), now

    def _moved(self, step: StepMoved) -> None:
        self.steps[step.path] = step
        name, _, part = step.path.rpartition(".")[2].partition(":")
        name = name.partition("[")[0]
        if part == "skip":
            self._skip_moved(step)
            return
        if step.call:
            self._calls.add(step.call)
        if not step.settled:
            self.unsettled[name][step.path] = step
            return
        self.unsettled[name].pop(step.path, None)
        self.receipts.pop(step.call, None)
        self.tallies[name][part or step.status] += 1 if step.items is None else step.items

    def _skip_moved(self, mark: StepMoved) -> None:
        item = mark.path.removesuffix(":skip")
        if not item.endswith("]"):  # the user's word to skip whatever fails in a flow
            return
        flow, _, index = item.removesuffix("]").rpartition("[")
        if not mark.settled:
            del self.skipped[flow][int(index)]
            return
        self.skipped[flow][int(index)] = mark
        for steps in self.unsettled.values():
            for path in [path for path in steps if path.startswith(f"{item}.")]:
                del steps[path]


def _encoded(text: str) -> bytes:
    """Bytes that were not UTF-8 go back as they came, so that a file's name still leads to the file."""
    return re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text).encode(errors="surrogateescape")
