"""A step's output is text. This reads it as the JSON or the list that it holds."""

import json
import re
from contextlib import suppress
from typing import Any

from amos_tui.schema.jsontext import JsonError, find_json
from amos_tui.tools.list_data import items_of

_FENCED = re.compile(r"\s*```\w*[ \t]*\r?\n(.*)```\s*", re.DOTALL)
MISSING: Any = object()


class ToolList(str):
    """The output of a tool that lists things. It reads as lines, and its items are known exactly."""

    __slots__ = ()


def as_text(value: object) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def unfenced(text: str) -> str:
    """Text without a code fence that is around all of it, or a byte order mark."""
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text.removeprefix("\ufeff")


def as_value(value: Any) -> Any:
    """Parse text that is JSON as a whole, unless that would change how it reads, as it would for 1.10."""
    if isinstance(value, ToolList):
        return str(value)
    if not isinstance(value, str):
        return value
    try:
        parsed = json.loads(text := unfenced(value).strip())
    except (ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, dict | list) or json.dumps(parsed, allow_nan=True) == text else value


def as_structure(value: Any) -> Any:
    """Like `as_value`, where a list or an object is wanted: it is also found amid prose."""
    if isinstance(value, ToolList):
        return items_of(value)
    if isinstance(value := as_value(value), str):
        with suppress(JsonError):
            return found if isinstance(found := find_json(value), dict | list) else value
    return value


def dig(value: Any, path: list[str]) -> Any:
    """The value at `path` inside nested lists, objects or text that holds JSON, or MISSING."""
    for part in path:
        value = as_structure(value)
        if isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            value = value[int(part)]
        elif isinstance(value, dict) and part in value:
            value = value[part]
        else:
            return MISSING
    return value
