"""Parses and checks a routine file. Every error that can be found is found here, before any step runs."""

import difflib
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from amos_tui.addons.routines import definition
from amos_tui.addons.routines.definition import MOST_LEVELS, MOST_TASKS, Routine, Task, Verifier, walk
from amos_tui.addons.routines.shell_text import open_quotes
from amos_tui.addons.routines.templates import braces_in, is_template_name, stem_of, task_named
from amos_tui.agent.schema_check import check_schema
from amos_tui.config.files import parse_toml
from amos_tui.schema.errors import ConfigError, UsageError

USUAL_PARALLEL = 4
USUAL_ATTEMPTS = 3
_LOOP_VALUES = {"map.item", "map.index", "map.total"}


class Plan:
    """A routine that has been checked, with each list of tasks in the order in which it runs."""

    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self.unfillable: list[str] = []  # templates that are certain to fail their step
        self.tasks: dict[str, Task] = {}
        self.quoted: set[str] = set()  # the template names in use, without their further parts
        self.used_outputs: set[str] = set()  # the tasks whose output something depends on
        self.places: dict[str, str] = {}  # by task name: its key in the file
        self.routine = routine = self._validated(parse_toml(text, path))
        self.verified = bool(routine.verifiers)
        groups = {"before": routine.before, "tasks": routine.tasks, "after": routine.after}
        for key, tasks in groups.items():
            self._register(tasks, key)
        known = {f"param.{name}" for name in routine.params}
        for tasks in groups.values():
            known = self._arrange(tasks, known)
        for task in routine.before + routine.after:
            if not task.tool:
                raise self._wrong(task, "", "before and after hold only tool steps")
        if routine.verify:
            self._check_verifier(routine.verify, known, "verify")

    def attempts(self, task: Task) -> int:
        return task.attempts or (1 if self.verified else USUAL_ATTEMPTS)

    def parallel(self, task: Task) -> int:
        if not task.map:
            return 1
        return task.map.parallel or (1 if self.verified or _shared_key(task) else USUAL_PARALLEL)

    def check_tools(self, for_steps: Collection[str], for_models: Collection[str]) -> None:
        for task in self.tasks.values():
            key, known = ("tool", for_steps) if task.tool else ("tools", for_models)
            for name in [task.tool] if task.tool else task.tools or ():
                if name not in known:
                    raise self._wrong(task, key, f"no tool {name} is enabled{_suggestion(name, known)}")

    def _validated(self, data: dict[str, Any]) -> Routine:
        level = [data]
        for _ in range(MOST_LEVELS + 1):
            lists = (table.get("tasks") for table in level)
            level = [
                task for tasks in lists if isinstance(tasks, list) for task in tasks if isinstance(task, dict)
            ]
        if level:
            raise self._error("tasks", f"tasks nest at most {MOST_LEVELS} levels deep")
        try:
            return Routine.model_validate(data)
        except ValidationError as error:
            problems = error.errors(include_input=False)
        problem = next((each for each in problems if each["type"] == "extra_forbidden"), problems[0])
        place, message = problem["loc"], problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            keys = {key for kind in vars(definition).values() for key in _keys_of(kind)}
            message = "there is no such key here" + _suggestion(str(place[-1]), keys - {place[-1]})
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
        raise self._error(key.lstrip("."), message)

    def _register(self, tasks: list[Task], key: str) -> None:
        for index, task in enumerate(tasks):
            place = f"{key}[{index}]"
            if task.name in self.tasks:
                raise self._error(f"{place}.name", f"{task.name} is taken by {self.places[task.name]}")
            if len(self.tasks) == MOST_TASKS:
                raise self._error(place, f"a routine has at most {MOST_TASKS:,} tasks")
            self.tasks[task.name], self.places[task.name] = task, place
            self._register(task.tasks, f"{place}.tasks")

    def _arrange(self, tasks: list[Task], known: set[str]) -> set[str]:
        """Sorts and checks `tasks`. `known` are the template names at their start; returns those at their end."""
        tasks[:], known = self._in_order(tasks), set(known)
        for task in tasks:
            for name in task.needs:
                if f"result.{name}" not in known:
                    problem = f"no task {name} stands beside or before it"
                    raise self._wrong(task, "needs", problem + _suggestion(name, self.tasks.keys() - {name}))
            own = {f"{family}.{task.name}" for family in ("result", "step", "status")}
            own |= {f"skipped.{task.name}"} if task.source else set()
            own |= {f"pairs.{task.name}"} if task.map else set()
            inside = known | (_LOOP_VALUES if task.source else set())
            if task.fold:
                inside |= {"fold.accumulator"}
            inside = self._arrange(task.tasks, inside) if task.tasks else known
            self._check_task(task, known, own, inside)
            known |= own
        return known

    def _in_order(self, tasks: list[Task]) -> list[Task]:
        """Sort tasks in file order, except that a task comes after those that it needs or quotes."""
        index_of = {task.name: index for index, task in enumerate(tasks)}
        sorter: TopologicalSorter[int] = TopologicalSorter()
        for index, task in enumerate(tasks):
            quoted = {task_named(name) for inner in walk([task]) for name in _names_of(inner)} - {task.name}
            earlier = quoted.union(*(inner.needs for inner in walk([task])))
            sorter.add(index, *(index_of[name] for name in earlier if name in index_of))
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = [tasks[index] for index in reversed(error.args[1])]
            names = " → ".join(task.name for task in cycle)
            raise self._wrong(cycle[0], "needs", f"these tasks wait for each other: {names}") from None
        ordered: list[Task] = []
        ready: list[int] = []
        while sorter.is_active():
            for index in sorter.get_ready():
                heappush(ready, index)
            sorter.done(index := heappop(ready))
            ordered.append(tasks[index])
        return ordered

    def _check_task(self, task: Task, known: set[str], own: set[str], inside: set[str]) -> None:
        place = self.places[task.name]
        parallel = (task.map and task.map.parallel) or 1
        if self.verified and parallel > 1:
            raise self._wrong(task, "map.parallel", "a routine with a verifier runs in sequence")
        if self.verified and (task.attempts or 1) > 1:
            raise self._wrong(task, "attempts", "a routine with a verifier submits each task once")
        if parallel > 1 and (key := _shared_key(task)):
            raise self._wrong(task, "map.parallel", f"its items would share the memory key {key}")
        command = task.args.get("command") if task.tool == "bash" else None
        self._check_command(command, f"{place}.args.command")
        if task.answer_schema is not None:
            try:
                check_schema(task.answer_schema)
            except UsageError as error:
                raise self._wrong(task, "schema", str(error)) from None
        for key, name in _looked_up(task).items():
            if is_template_name(name) and stem_of(name) not in (inside if key == "until.key" else known):
                raise self._wrong(task, key, f"{name} has no value there{_suggestion(name, known)}")
        if task.verify:
            self._check_verifier(task.verify, known | own, f"{place}.verify")
        self._check_prompt([task.prompt, task.criteria], known, place)
        self._check_arguments(task.args, known, place)
        self.used_outputs.update(task.needs if task.prompt else (), map(_output_named, _names_of(task)))
        self.quoted.update(map(stem_of, _names_of(task)))
        if task.result_key:
            self.used_outputs.add(task.name)
        if task.tasks:
            self.used_outputs.add(task.tasks[-1].name)

    def _check_command(self, command: object, key: str) -> None:
        try:
            if isinstance(command, str):
                open_quotes(command)
        except UsageError as error:
            raise self._error(key, str(error)) from None

    def _check_verifier(self, verifier: Verifier, known: set[str], key: str) -> None:
        self.used_outputs.update(map(_output_named, _names_in(verifier)))
        self.quoted.update(map(stem_of, _names_in(verifier)))
        self._check_command(verifier.command, f"{key}.command")
        self._check_arguments(verifier.command, known, key)
        self._check_prompt(verifier.confirm, known, key)

    def _check_prompt(self, texts: object, known: set[str], key: str) -> None:
        self.warnings += [
            f"{self.path}: {key}: {template} has no value there, so it stays as written."
            for template, name in _unknown(texts, known).items()
            if is_template_name(name)
        ]

    def _check_arguments(self, arguments: object, known: set[str], key: str) -> None:
        for template, name in _unknown(arguments, known).items():
            meant = [other for other in sorted(known) if other.endswith(f".{name}")][:1]
            hint = f". Did you mean {meant[0]}?" if meant else _suggestion(stem_of(name), known) or "."
            self.unfillable.append(
                f"{self.path}: {key}: {template} has no value there{hint} "
                f"To pass it on as text, write {{{{{template}}}}}."
            )

    def _wrong(self, task: Task, key: str, problem: str) -> ConfigError:
        return self._error(f"{self.places[task.name]}.{key}".rstrip("."), problem)

    def _error(self, key: str, problem: str) -> ConfigError:
        return ConfigError(f"{self.path}: {key}: {problem}{'' if problem[-1] in '?.…' else '.'}")


def _suggestion(word: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f". Did you mean {close[0]}?" if close else ""


def _keys_of(table: object) -> list[str]:
    return [field.alias or key for key, field in getattr(table, "model_fields", {}).items()]


def _unknown(data: object, known: set[str]) -> dict[str, str]:
    """The templates in `data` that can never have a value, each with its name."""
    return {
        found[0]: found["name"] or found["stray"].strip()
        for found in braces_in(data)
        if found["stray"] or not (found["fallback"] or stem_of(found["name"]) in known)
    }


def _output_named(name: str) -> str:
    return "" if name.startswith("status.") else task_named(name)


def _names_in(data: object) -> list[str]:
    texts = [data.command, data.confirm] if isinstance(data, Verifier) else data
    return [found["name"] for found in braces_in(texts) if found["name"]]


def _looked_up(task: Task) -> dict[str, str]:
    """The memory keys and template names that the task reads, by the key that gives each."""
    keys = {
        "when.key": task.when and task.when.key,
        "until.key": task.until and task.until.key,
        f"{task.kind}.over": task.source and task.source.over,
    }
    return {key: name for key, name in keys.items() if isinstance(name, str)}


def _names_of(task: Task) -> list[str]:
    written = _names_in([task.prompt, task.args, task.criteria]) + _names_in(task.verify)
    return written + list(filter(is_template_name, _looked_up(task).values()))


def _shared_key(flow: Task) -> str | None:
    """A memory key that the flow's tasks depend on, which parallel items would overwrite for each other."""
    keys = (key for task in walk(flow.tasks) for key in _looked_up(task).values())
    return next((key for key in keys if not (is_template_name(key) or key.startswith("__"))), None)
