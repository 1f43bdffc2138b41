"""Executes a plan's steps.

Every decision is logged before it is acted on, so a second walk passes over the same steps without running
them, and continues where the first one stopped.
"""

import asyncio
import json
from collections import ChainMap
from typing import Any

from amos_tui.addons.routines.board import Board
from amos_tui.addons.routines.conditions import holds, items_in
from amos_tui.addons.routines.definition import MOST_ITERATIONS, Condition, Source, Task, Until
from amos_tui.addons.routines.model_tasks import ModelTasks
from amos_tui.addons.routines.progress import HaltedError, Progress
from amos_tui.addons.routines.templates import as_text, as_value, dig
from amos_tui.addons.routines.tool_steps import ToolSteps
from amos_tui.addons.routines.verifying import Verifying
from amos_tui.agent.spec import RunSpec
from amos_tui.schema.errors import AmosError, LimitError, StoreError
from amos_tui.schema.events.routines import StepMoved
from amos_tui.schema.live import Activity
from amos_tui.schema.text import plural
from amos_tui.schema.values import Json
from amos_tui.tools.builtin.stores import Stores

MOST_STEPS = 100_000
_NOTHING = {"glob": "Nothing found.", "list_directory": "Nothing found.", "grep": "No matches."}
Scope = ChainMap[str, Any]


class Walker:
    """Runs a plan's tasks in order, with their conditions, loops and verifiers."""

    def __init__(self, progress: Progress, spec: RunSpec, stores: Stores) -> None:
        self._progress, self._plan = progress, progress.plan
        self._board = Board(stores)
        self._board.configure_run(spec)
        self._tools, self._models = ToolSteps(progress, spec), ModelTasks(progress, spec)
        self._verifying = Verifying(progress, self._tools)

    async def walk(self) -> str:
        """Run the routine, and return the output of the last task that ran. Raises HaltedError."""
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
        return output or ""

    async def _tasks(self, tasks: list[Task], prefix: str, scope: Scope) -> str | None:
        """Run `tasks` in order, and return the last output, or None if every task was skipped."""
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
                raise await self._progress.fail(path, str(error)) from None
            last = last if output is None else output
        return last

    async def _task(self, task: Task, path: str, scope: Scope) -> str | None:
        progress = self._progress
        step, output = progress.step(path), None
        if not step.settled:
            step, output = await self._settle(task, path, scope)
        elif step.output:
            output = await progress.read(step.output)
        scope[f"status.{task.name}"] = "failed" if step.tolerated else step.status
        if output is None:
            return None
        output = _as_data(task, output)
        scope[f"result.{task.name}"] = scope[f"step.{task.name}"] = output
        if verifier := self._plan.routine.verifier_of(task):
            await self._verifying.require(verifier, path, scope)
        return output

    async def _settle(self, task: Task, path: str, scope: Scope) -> tuple[StepMoved, str | None]:
        progress = self._progress
        if len(progress.steps) > MOST_STEPS:
            raise AmosError(f"A routine takes at most {MOST_STEPS:,} steps.")
        if skipped := next((name for name in task.needs if scope[f"status.{name}"] == "skipped"), None):
            return await progress.move(path, status="skipped", detail=f"it needs {skipped}"), None
        if task.when and not await self._allowed(task.when, f"{path}:when", scope):
            return await progress.move(path, status="skipped", detail=f"not true: {task.when.label}"), None
        progress.session.channel.publish(Activity(label=f"routine step {path}"))
        facts: Json = {}
        if task.tool:
            output, facts = await self._tools.run(task, path, scope)
        elif task.prompt:
            output = await self._models.run(task, path, scope)
        else:
            output = await self._flow(task, path, scope)
        if task.result_key:
            await self._board.keep(task.result_key, _as_data(task, output), task.name)
        if facts.get("output"):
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
            items = await self._items(task.source, f"{path}:items", scope)
            return await (self._fold if task.fold else self._map)(task, items, path, scope)
        except HaltedError as halted:
            await self._progress.move(path, status=halted.step.status)
            raise

    async def _items(self, source: Source, path: str, scope: Scope) -> list[Any]:
        progress = self._progress
        if not (number := progress.step(path).output):
            found = (
                await self._board.find(source.over, scope) if isinstance(source.over, str) else source.over
            )
            if (items := items_in(source, found)) is None:
                items = await self._models.extract_items(dig(found, [*filter(None, source.path.split("."))]))
            if len(items) > MOST_ITERATIONS:
                raise AmosError(f"It has {len(items):,} items, and a flow takes at most {MOST_ITERATIONS:,}.")
            step = await progress.move_with_output(path, as_text(items), status="completed", items=len(items))
            number = step.output or 0
        return list(json.loads(await progress.read(number)))

    async def _map(self, task: Task, items: list[Any], path: str, scope: Scope) -> str:
        outputs: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))
        errors: dict[int, HaltedError | AmosError] = {}

        async def work() -> None:
            # After an error no item starts, and those under way finish: cutting one short leaves doubt.
            while not errors and (index := next(waiting, None)) is not None:
                try:
                    inner = _for_item(scope, items, index)
                    outputs[index] = as_value(await self._tasks(task.tasks, f"{path}[{index}].", inner))
                except (HaltedError, AmosError) as error:
                    errors[index] = error

        async with asyncio.TaskGroup() as workers:
            for _ in range(self._plan.parallel(task)):
                workers.create_task(work())
        if errors:
            raise errors[min(errors)]
        return as_text(outputs)

    async def _fold(self, task: Task, items: list[Any], path: str, scope: Scope) -> str:
        assert task.fold
        accumulator = task.fold.initial_value
        for index in range(len(items)):
            inner = _for_item(scope, items, index)
            inner["fold.accumulator"] = accumulator
            output = await self._tasks(task.tasks, f"{path}[{index}].", inner)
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


def _as_data(task: Task, output: str) -> str:
    """A task's output as later steps read it.

    Final line breaks are removed, as in a shell, and a search's "nothing found" message becomes empty.
    """
    return "" if _NOTHING.get(task.tool or "") == output else output.rstrip("\r\n")


def _for_item(scope: Scope, items: list[Any], index: int) -> Scope:
    return scope.new_child({"map.item": items[index], "map.index": index, "map.total": len(items)})
