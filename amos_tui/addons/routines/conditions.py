"""Testing a value, and finding the list in one."""

import math
import re
from typing import Any

from amos_tui.addons.routines.definition import Source, Test
from amos_tui.addons.routines.values import MISSING, ToolList, as_structure, as_text, as_value, dig, unfenced
from amos_tui.schema.errors import AmosError
from amos_tui.schema.text import one_line
from amos_tui.tools.pages import is_not_last_page

_WRAPPERS = ("data", "items", "results", "entries", "list", "records", "values", "rows", "elements")
_BULLET = re.compile(r"(?m)^\s{0,8}(?:[-*•]|\d+[.)]) ")


def holds(test: Test, found: Any) -> bool:
    """Whether `found` passes `test`.

    Text counts as the JSON that it holds, since models store "false" and "3" as often as false and 3.
    """
    if found is MISSING or test.test in ("exists", "not_exists"):
        return (found is MISSING) == (test.test == "not_exists")
    value = as_value(found)
    match test.test:
        case "equals":
            return _same(value, test.value)
        case "contains" if isinstance(value, list | dict):
            return any(_same(member, test.value) for member in value)
        case "contains":
            return as_text(test.value) in as_text(found)
        case "truthy":
            return value.strip().lower() not in ("", "false", "no") if isinstance(value, str) else bool(value)
    difference = _number(test, found) - _number(test, test.value)
    return difference > 0 if test.test == "greater_than" else difference < 0


def items_in(source: Source, found: Any, *, from_tool: bool = False) -> list[Any] | None:
    """The items that a map or fold runs over, or None if only a model could extract them.

    JSON amid other text counts in a model's prose, but not in a tool's output or a list of bullets, where it
    would be a part of one item.
    """
    if found is MISSING:
        raise AmosError(
            f"{source.over} has no value: no task gave it, and it is in neither the whiteboard nor the notes."
        )
    if (found := dig(found, source.path.split(".") if source.path else [])) is MISSING:
        raise AmosError(f"{source.over} has nothing at the path {source.path}.")
    if isinstance(found, ToolList):
        return list(as_structure(found))
    if isinstance(found, str) and "\0" in found and source.lines:
        return [part for part in found.split("\0") if part]
    if isinstance(found, str) and (source.lines or not found.strip()):
        return [
            line
            for line in re.split(r"\r?\n", found.removeprefix("\ufeff") if from_tool else unfenced(found))
            if line.strip()
        ]
    is_prose = isinstance(found, str) and not from_tool and ("```json" in found or not _BULLET.search(found))
    value = as_structure(found) if is_prose else as_value(found)
    while isinstance(value, dict):
        if is_not_last_page(value):
            raise AmosError(
                f'{source.over} is only one page of a list. To take just that page, add path = "items".'
            )
        inner = [value[key] for key in _WRAPPERS if key in value] or list(value.values())
        value = as_value(inner[0]) if len(inner) == 1 else None
    return value if isinstance(value, list) else None


def _same(one: Any, other: Any) -> bool:
    one, other = (as_value(each.strip() if isinstance(each, str) else each) for each in (one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _number(test: Test, value: Any) -> float:
    try:
        number = float(as_text(value))
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise AmosError(f"Cannot test {test.label}: “{one_line(as_text(value), 60)}” is not a number.")
    return number
