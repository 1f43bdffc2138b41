"""The templates in tool steps that may have no value, depending on how a run goes."""

from collections.abc import Iterator

from amos_tui.addons.routines.definition import Task, walk
from amos_tui.addons.routines.plan import Plan
from amos_tui.addons.routines.templates import braces_in
from amos_tui.schema.values import Json


def risks(plan: Plan) -> list[str]:
    """A warning for each, with the way to avoid it."""
    conditions: dict[str, set[str]] = {}  # by task: those that skip it if they are false
    guards: dict[str, set[str]] = {}  # by task: what holds whenever it runs, and the tasks that were tested
    found = []
    for task in walk(plan.routine.steps):
        own = {task.when.label} if task.when and task.when.otherwise == "skip" else set()
        conditions[task.name] = own.union(*(conditions[name] for name in task.needs))
        tested = task.when.key.split(".")[1:2] if task.when else []
        held = guards.get(task.name, set()).union(conditions[task.name], tested)
        guards |= {inner.name: held for inner in task.tasks}
        for template, source, path in _outputs_quoted(plan, task):
            if source.name not in held and conditions.get(source.name, set()) - held:
                risk = f'if {source.name} is skipped. Add needs = ["{source.name}"] to skip this step too'
            elif source.name not in held and source.allow_failure and source.tool != "bash":
                risk = f"if {source.name} fails. Test status.{source.name} with when"
            elif source.prompt and path and not _is_certain(source.answer_schema or {}, path):
                risk = (
                    f"unless the model gives {'.'.join(path)}. Give {source.name} a schema that requires it"
                )
            else:
                continue
            found.append(f"{plan.path}: {plan.places[task.name]}: {template} has no value {risk}.")
    return list(dict.fromkeys(found))


def _outputs_quoted(plan: Plan, task: Task) -> Iterator[tuple[str, Task, list[str]]]:
    for found in braces_in(task.args):
        if found["name"] and not found["fallback"]:
            family, name, *path = found["name"].split(".")
            if family in ("result", "step", "pairs") and name in plan.tasks:
                yield found[0], plan.tasks[name], path


def _is_certain(schema: Json, path: list[str]) -> bool:
    """Whether the schema requires the path. A list or a schema of many parts gets the benefit of the doubt."""
    for part in path:
        if not isinstance(schema, dict) or schema.keys() & {"items", "$ref", "allOf", "anyOf", "oneOf"}:
            break
        if part not in schema.get("required", ()):
            return False
        schema = schema.get("properties", {}).get(part, {})
    return True
