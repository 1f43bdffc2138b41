"""Testing a value, and finding the list in one."""

import math
import re
from typing import Any

from amos_tui.addons.routines.definition import Source, Test
from amos_tui.addons.routines.templates import MISSING, as_text, as_value, dig
from amos_tui.schema.errors import AmosError
from amos_tui.schema.text import one_line

_WRAPPERS = ("data", "items", "results", "entries", "list", "records", "values", "rows", "elements")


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


def items_in(source: Source, found: Any) -> list[Any] | None:
    """The items that a map or fold runs over, or None if only a model could extract them."""
    if found is MISSING:
        raise AmosError(f"{source.over} is on neither the whiteboard nor the notes, and no task gave it.")
    if (found := dig(found, source.path.split(".") if source.path else [])) is MISSING:
        raise AmosError(f"{source.over} has nothing at the path {source.path}.")
    if isinstance(found, str) and (source.lines or not found.strip()):
        return [line for line in re.split("\0" if "\0" in found else r"\r?\n", found) if line.strip()]
    value = as_value(found)
    while isinstance(value, dict):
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
