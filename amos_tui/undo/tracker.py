"""Putting each change in the workspace down to the step that made it, or to nobody, and storing it."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.changes import Coverage, FileChange, Step, StepChange, StepReport
from amos_tui.schema.errors import StoreError
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.outcomes import FileWrite
from amos_tui.session.journal import Session
from amos_tui.session.undo_folder import UndoFolder
from amos_tui.store import file_changes
from amos_tui.store.baseline_file import as_os_errors
from amos_tui.tools.workspace import Workspace
from amos_tui.undo import limits, planted
from amos_tui.undo.baseline import Baseline
from amos_tui.undo.walking import StoppedError

T = TypeVar("T")
PULSE_SECONDS = 0.2
AFTER_CRASH_NS = 6 * 10**8  # the longest that a command goes on after the last pulse


@dataclass
class _Open:
    step: Step
    job: bool = False
    changed: dict[str, bool] = field(default_factory=dict)  # by path, whether undo has no copy
    set_aside: list[Path] = field(default_factory=list)
    complete: bool = True

    def may_have_made(self, change: FileChange) -> bool:
        if self.job and self.step.only_serves:
            return False
        return not (change.at and self.step.was_idle and self.step.was_idle(change.at))


class Tracker:
    """A session's `ChangeTracker`. It looks at the workspace only once a step may change it."""

    def __init__(self, session: Session, workspace: Workspace) -> None:
        self._session, self._workspace = session, workspace
        self.problem = limits.unsuitable(workspace.root, workspace.private)
        self._folder = UndoFolder(session.store.path, session.id)
        self._thread, self._stop = ThreadPoolExecutor(1, "undo"), threading.Event()
        self._baseline: Baseline | None = None
        self._taking: asyncio.Task[None] | None = None
        self._open: dict[str, _Open] = {}
        self._expected: dict[str, bytes | None] = {}
        self._turnstile = asyncio.Lock()
        self._compared_at = time.time_ns()
        self._pulse: asyncio.TimerHandle | None = None

    @property
    def started(self) -> bool:
        return self._taking is not None

    def start(self) -> "asyncio.Task[None]":
        """Take the baseline in the background, unless that has been done."""
        self._taking = self._taking or asyncio.create_task(self._take())
        return self._taking

    async def recover(self) -> None:
        """Find what the steps that a crash cut off had changed. `close` then reports it as for any other."""
        steps, until = self._folder.left_running()
        if steps and not (self.problem or self._session.read_only):
            for step in steps:
                self._open[step.call] = _Open(
                    replace(step, was_idle=lambda at: at > until + AFTER_CRASH_NS), job=True
                )
            await self._guarded(self._open_baseline)
            await self._collect(list(self._open.values())[::-1], crashed=True)
            await self._on_thread(self._close_baseline)

    def forget_recovered(self) -> None:
        """Drop the recovered steps that had their receipts before the crash, and so were not closed."""
        self._open.clear()

    async def catch_up(self) -> None:
        await asyncio.shield(self.start())
        await to_completion(self._collect(self._candidates()))

    async def coverage(self) -> Coverage:
        await self.catch_up()
        async with self._turnstile:
            return self._baseline.landmarks.coverage() if self._baseline else Coverage(problem=self.problem)

    async def ignore_changes(self) -> None:
        """Take in what a restore has just written, which no step made."""
        if self.started:
            await asyncio.shield(self.start())
            await to_completion(self._collect([]))

    def expect(self, writes: Sequence[FileWrite]) -> None:
        if self._open:
            self._expected |= {write.path: write.after for write in writes}

    def open(self, step: Step) -> None:
        self._open[step.call] = _Open(step, complete=self._baseline is not None)
        self._note_running()

    def is_open(self, call: str) -> bool:
        return call in self._open

    async def close(self, call: str, *, goes_on: bool = False) -> StepReport:
        closing = self._open[call]
        await self._collect(
            [closing, *(other for other in self._candidates() if other is not closing)], closing
        )
        del self._open[call]
        if goes_on:
            self._open[call] = _Open(closing.step, job=True, complete=closing.complete)
        self._note_running()
        show = self._workspace.show
        return StepReport(
            changed=tuple(show(Path(path)) for path in closing.changed),
            lost=tuple(show(Path(path)) for path, lost in closing.changed.items() if lost),
            set_aside=tuple(map(show, closing.set_aside)),
            complete=closing.complete,
        )

    async def shut(self) -> None:
        """Stop following the workspace, and remove the temporary copies."""
        self._stop.set()
        if self._pulse:
            self._pulse.cancel()
        if self._taking:
            await asyncio.wait([self._taking])
            async with self._turnstile:
                await self._on_thread(self._close_baseline)
        self._thread.shutdown(wait=False)

    def _candidates(self) -> list[_Open]:
        """The steps that may be changing files now, the likeliest first."""
        return sorted(self._open.values(), key=lambda opened: not opened.job)[::-1]

    async def _take(self) -> None:
        def take() -> None:
            self._folder.create()
            self._open_baseline().take()

        async with self._turnstile:
            if not (self.problem or self._session.read_only or self._stop.is_set()):
                await self._guarded(take)

    async def _collect(
        self, candidates: list[_Open], closing: _Open | None = None, *, crashed: bool = False
    ) -> None:
        """Compare the workspace with the baseline, and store each change under the step that made it."""
        async with self._turnstile:
            if not (baseline := self._baseline):
                return
            expected, self._expected = self._expected, {}
            # Between runs the user is at work, and a job that watches their files writes just when they do.
            eligible = [
                c for c in candidates if c is closing or crashed or not c.job or self._session.state.running
            ]

            def compare() -> list[tuple[_Open, StepChange]]:
                since, self._compared_at = self._compared_at, time.time_ns()
                changes = baseline.compare(wanted=bool(candidates))
                changes = [c for c in changes if expected.get(c.path, ...) != (c.after and c.after.content)]
                if self._set_aside(baseline, candidates, changes):
                    changes = _net([*changes, *baseline.compare(wanted=True)])
                if not (found := _attributed(changes, eligible, (since, time.time_ns()))):
                    baseline.commit()
                return found

            if found := await self._guarded(compare):
                await self._store(found)
                await self._guarded(baseline.commit)

    def _set_aside(self, baseline: Baseline, candidates: list[_Open], changes: list[FileChange]) -> bool:
        moved = False
        for opened in candidates:
            if not (opened.step.guard or opened.step.only_serves):
                break  # it had the user's rights, and may have made whatever is left
            if not opened.step.guard:
                continue
            its = [change for change in changes if opened.may_have_made(change)]
            paths = planted.set_aside(self._workspace.root, opened.step.guard, its, baseline.new_repositories)
            opened.set_aside += paths
            changes, moved = (
                [c for c in changes if not any(map(Path(c.path).is_relative_to, paths))],
                moved or bool(paths),
            )
        return moved

    async def _store(self, found: list[tuple[_Open, StepChange]]) -> None:
        try:
            await self._session.store.write(
                file_changes.insert,
                self._session.id,
                [made for _, made in found],
                self._session.secrets.are_in,
            )
        except StoreError as error:
            for opened, _ in found:
                opened.complete = False
            self._warn(f"What a step changed could not be saved, so it cannot be undone. {error}")
            return
        for opened, made in found:
            before, after = made.change.before, made.change.after
            lost = before is not None and before.content is None
            if not made.outside and (lost or any(v and v.kind != "folder" for v in (before, after))):
                opened.changed[made.change.path] = opened.changed.get(made.change.path, lost)
        self._session.channel.publish(Changed(topic="files"))

    async def _guarded(self, work: Callable[[], T]) -> T | None:
        """Do `work` on the baseline's thread. If it fails, undo stops following commands, and says why."""
        try:
            return await self._on_thread(work)
        except StoppedError:
            return None
        except limits.TooLargeError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"its temporary copies failed ({error})"
        await self._on_thread(self._close_baseline)
        for opened in self._open.values():
            opened.complete = False
        self._warn(f"What commands change here cannot be undone, since {self.problem}.")
        self._session.channel.publish(Changed(topic="files"))
        return None

    async def _on_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, as_os_errors()(work))

    def _open_baseline(self) -> Baseline:
        workspace = self._workspace
        self._baseline = Baseline(workspace.root, workspace.private, self._folder.baseline, self._stop)
        return self._baseline

    def _close_baseline(self) -> None:
        if self._baseline:
            self._baseline.close()
            self._folder.remove()
        self._baseline = None

    def _note_running(self) -> None:
        if self._baseline:
            with suppress(OSError):  # on a full disk: only a crash in this very step would miss it
                self._folder.note_running([opened.step for opened in self._open.values()])
            if self._open and not self._pulse:
                self._pulse = asyncio.get_running_loop().call_later(PULSE_SECONDS, self._beat)

    def _beat(self) -> None:
        self._folder.still_running()
        self._pulse = asyncio.get_running_loop().call_later(PULSE_SECONDS, self._beat) if self._open else None

    def _warn(self, text: str) -> None:
        self._session.channel.publish(Announcement(text=text, level="warning"))


def _attributed(
    changes: list[FileChange], candidates: list[_Open], seen: tuple[int, int]
) -> list[tuple[_Open, StepChange]]:
    """Each change with the first step that may have made it. One that none made is kept only beside a command."""
    found = []
    for change in changes if candidates else ():
        if maker := next((opened for opened in candidates if opened.may_have_made(change)), None):
            named = any(map(Path(change.path).is_relative_to, maker.step.names))
            found.append((maker, StepChange(seq=maker.step.seq, change=change, seen=seen, named=named)))
        elif not (first := candidates[0]).job:
            found.append((first, StepChange(seq=first.step.seq, change=change, outside=True, seen=seen)))
    return found


def _net(changes: list[FileChange]) -> list[FileChange]:
    """One change for each path, from its first version to its last."""
    net: dict[str, FileChange] = {}
    for change in changes:
        net[change.path] = replace(change, before=net[change.path].before) if change.path in net else change
    return [change for change in net.values() if change.before != change.after]
