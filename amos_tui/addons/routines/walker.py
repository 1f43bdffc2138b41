"""Executes a plan's steps.

Every decision is logged before it is acted on, so a second walk passes over the same steps without running
them, and continues where the first one stopped.
"""

import asyncio
from collections import ChainMap
from typing import Any

from amos_tui.addons.routines import flows
from amos_tui.addons.routines.board import Board
from amos_tui.addons.routines.conditions import holds, items_in
from amos_tui.addons.routines.definition import Condition, Source, Task, Until
from amos_tui.addons.routines.model_tasks import ModelTasks, is_general
from amos_tui.addons.routines.progress import HaltedError, Progress
from amos_tui.addons.routines.templates import task_named
from amos_tui.addons.routines.tool_steps import ToolSteps
from amos_tui.addons.routines.values import as_text, as_value, dig
from amos_tui.addons.routines.verifying import Verifying
from amos_tui.agent.spec import RunSpec
from amos_tui.schema.errors import AmosError, LimitError, StoreError
from amos_tui.schema.events.routines import StepMoved
from amos_tui.schema.live import Activity
from amos_tui.schema.text import plural
from amos_tui.schema.values import Json
from amos_tui.tools.builtin.stores import Stores
from amos_tui.tools.list_data import MOST_ITEMS
from amos_tui.workbench.features.helpers import Helpers

MOST_STEPS = 1_000_000
Scope = ChainMap[str, Any]


class Walker:
    """Runs a plan's tasks in order, with their conditions, loops and verifiers."""

    def __init__(self, progress: Progress, spec: RunSpec, stores: Stores, helpers: Helpers) -> None:
        self._progress, self._plan = progress, progress.plan
        self._board = Board(stores)
        self._board.configure_run(spec)
        self._tools, self._models = ToolSteps(progress, spec), ModelTasks(progress, spec, helpers)
        self._verifying = Verifying(progress, self._tools)

    async def walk(self) -> str | None:
        """Run the routine, and return the last task's output, or None if none gave any. Raises HaltedError."""
        routine = self._plan.routine
        params = {
            name: param.default for name, param in routine.params.items()
        } | self._progress.started.params
        scope = Scope({f"param.{name}": value for name, value in params.items()})
        await self._tasks(routine.before, "", scope)
        output = await self._tasks(routine.tasks, "", scope)
        await self._tasks(routine.after, "", scope)
        if routine.verify:
            await self._verifying.require(routine.verify, "", scope)
        return output

    async def _tasks(self, tasks: list[Task], prefix: str, scope: Scope) -> str | None:
        """Run `tasks` in order, and return the last output, or None if no task gave any."""
        last = None
        for task in tasks:
            path = prefix + task.name
            try:
                with self._board.seen_from(scope):
                    output = await self._task(task, path, scope)
            except StoreError:
                raise
            except AmosError as error:
                if self._progress.step(path).settled:  # it must stay so, or a retry would run it again
                    raise
                if isinstance(error, LimitError):
                    raise await self._progress.wait(path, "limit", str(error)) from None
                raise await self._progress.fail(path, str(error), general=is_general(error)) from None
            last = last if output is None else output
        return last

    async def _task(self, task: Task, path: str, scope: Scope) -> str | None:
        progress = self._progress
        step, output = progress.step(path), None
        if step.status == "failed" and not task.tasks:  # beside an item that was skipped or confirmed
            raise HaltedError(step)
        if not step.settled:
            step, output = await self._settle(task, path, scope)
        elif step.output:
            output = await progress.read(step.output)
        scope[f"status.{task.name}"] = "failed" if step.tolerated else step.status
        if output is None:
            ending = "failed" if step.tolerated else "was skipped"
            scope[f"why.{task.name}"] = f"{task.name} {ending}: {step.detail.rstrip('.')}"
        else:
            output = self._tools.as_read(task, output)
            scope[f"result.{task.name}"] = scope[f"step.{task.name}"] = output
            if (pairs := f"pairs.{task.name}") in self._plan.quoted and task.map:
                scope[pairs] = await flows.pairs_from(progress, path, output)
        if task.source:
            scope[f"skipped.{task.name}"] = await flows.skipped_from(progress, path)
        if step.status != "skipped" and (verifier := self._plan.routine.verifier_of(task)):
            await self._verifying.require(verifier, path, scope)
        return output

    async def _settle(self, task: Task, path: str, scope: Scope) -> tuple[StepMoved, str | None]:
        progress = self._progress
        if len(progress.steps) > MOST_STEPS:
            raise AmosError(f"A routine takes at most {MOST_STEPS:,} steps.")
        if skipped := next((name for name in task.needs if scope[f"status.{name}"] == "skipped"), None):
            return await progress.move(path, status="skipped", detail=f"it needs {skipped}"), None
        if task.when and not await self._allowed(task.when, f"{path}:when", scope):
            return await progress.move(path, status="skipped", detail=task.when.denial), None
        progress.session.channel.publish(Activity(label=f"routine step {path}"))
        facts: Json = {}
        output: str | None
        if task.tool:
            output, facts = await self._tools.run(task, path, scope)
        elif task.prompt:
            output = await self._models.run(task, path, scope)
        else:
            output = await self._flow(task, path, scope)
            facts = {"detail": flows.summary(progress, path)} if task.source else {}
        if task.result_key and output is not None:
            await self._board.keep(task.result_key, self._tools.as_read(task, output), task.name)
        elif task.result_key:
            await self._board.forget(task.result_key)
        if output is None or facts.get("output"):
            return await progress.move(path, status="completed", **facts), output
        facts.pop("output", None)
        return await progress.move_with_output(path, output, status="completed", **facts), output

    async def _allowed(self, when: Condition, path: str, scope: Scope) -> bool:
        progress = self._progress
        if not progress.step(path).settled:
            if holds(when, await self._board.find(when.key, scope)):
                await progress.move(path, status="completed")
            elif when.otherwise == "wait":
                raise await progress.wait(path, "condition", f"Not true yet: {when.label}.")
            elif when.otherwise == "fail":
                raise await progress.fail(path, f"Not true: {when.label}.")
        return progress.step(path).settled

    async def _flow(self, task: Task, path: str, scope: Scope) -> str:
        await self._progress.move(path, status="in_progress")
        try:
            if task.until:
                return await self._until(task, task.until, path, scope)
            assert task.source
            items = await self._items(task.source, path, scope)
            output = await (self._fold if task.fold else self._map)(task, items, path, scope)
        except HaltedError as halted:
            await self._progress.move(path, status=halted.step.status)
            raise
        if flows.none_succeeded(self._progress, path):
            raise AmosError(
                f"None of its items succeeded. In the first, {self._progress.skipped[path][0].detail}"
            )
        return output

    async def _items(self, source: Source, path: str, scope: Scope) -> list[Any]:
        progress = self._progress
        if not progress.step(f"{path}:items").output:
            found = (
                await self._board.find(source.over, scope) if isinstance(source.over, str) else source.over
            )
            if (items := items_in(source, found, from_tool=self._is_from_a_tool(source))) is None:
                items = await self._models.extract_items(dig(found, [*filter(None, source.path.split("."))]))
            if len(items) > MOST_ITEMS:
                raise AmosError(f"It has {len(items):,} items, and a flow takes at most {MOST_ITEMS:,}.")
            await progress.move_with_output(
                f"{path}:items", as_text(items), status="completed", items=len(items)
            )
        return await flows.read_items(progress, path)

    def _is_from_a_tool(self, source: Source) -> bool:
        giver = self._plan.tasks.get(task_named(source.over)) if isinstance(source.over, str) else None
        return bool(giver and giver.tool)

    async def _item(self, task: Task, item: flows.Item, scope: Scope) -> str | None:
        """Run a flow's tasks for one item, unless it is skipped. If it fails, it may be skipped instead."""
        progress = self._progress
        if item.index in progress.skipped[item.flow]:
            return None
        try:
            return await self._tasks(task.tasks, f"{item.path}.", scope)
        except HaltedError as halted:
            assert task.source
            skips = task.source.on_failure == "skip" or progress.step(f"{task.name}:skip").settled
            if not skips or halted.status != "failed" or halted.step.general:
                raise
            await flows.skip(progress, item, scope["map.item"], halted.step, by_user=False)
            return None

    async def _map(self, task: Task, items: list[Any], path: str, scope: Scope) -> str:
        outputs: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))
        errors: dict[int, HaltedError | AmosError] = {}

        async def work() -> None:
            # After an error no item starts, and those under way finish: cutting one short leaves doubt.
            while not errors and (index := next(waiting, None)) is not None:
                try:
                    inner = _for_item(scope, items, index)
                    output = await self._item(task, flows.Item(flow=path, index=index), inner)
                    outputs[index] = as_value(output)
                except (HaltedError, AmosError) as error:
                    errors[index] = error

        async with asyncio.TaskGroup() as workers:
            for _ in range(self._plan.parallel(task)):
                workers.create_task(work())
        if errors:
            raise errors[min(errors)]
        skipped = self._progress.skipped[path]
        return as_text([output for index, output in enumerate(outputs) if index not in skipped])

    async def _fold(self, task: Task, items: list[Any], path: str, scope: Scope) -> str:
        assert task.fold
        accumulator = task.fold.initial_value
        for index in range(len(items)):
            inner = _for_item(scope, items, index)
            inner["fold.accumulator"] = accumulator
            output = await self._item(task, flows.Item(flow=path, index=index), inner)
            accumulator = accumulator if output is None else output
        return as_text(accumulator)

    async def _until(self, task: Task, until: Until, path: str, scope: Scope) -> str:
        progress = self._progress
        most = until.max_iterations * (1 + progress.step(path).retries)
        for index in range(most):
            inner, test = scope.new_child(), f"{path}[{index}]:until"
            output = await self._tasks(task.tasks, f"{path}[{index}].", inner)
            if not progress.step(test).settled:
                met = holds(until, await self._board.find(until.key, inner))
                await progress.move(test, status="completed" if met else "skipped")
            if progress.step(test).status == "completed":
                return output or ""
        raise AmosError(f"Still not true after {plural(most, 'iteration')}: {until.label}.")


def _for_item(scope: Scope, items: list[Any], index: int) -> Scope:
    return scope.new_child({"map.item": items[index], "map.index": index, "map.total": len(items)})
