"""Templates such as `{{param.folder}}`. A value is substituted once, and never read as a template itself."""

import json
import re
from collections.abc import Mapping
from typing import Any

FAMILIES = ("param", "map", "fold", "step", "result", "status")
TEMPLATE = re.compile(rf"\{{\{{\s*((?:{'|'.join(FAMILIES)})(?:\.[\w-]+)+)\s*\}}\}}")
_FENCED = re.compile(r"```\w*[ \t]*\r?\n(.*)```", re.DOTALL)
MISSING: Any = object()
Values = Mapping[str, Any]


def is_template_name(name: str) -> bool:
    return TEMPLATE.fullmatch(f"{{{{{name}}}}}") is not None


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_value(value: Any) -> Any:
    """Parse text as JSON, unless that would change how it reads, as it would for 1.10."""
    if not isinstance(value, str):
        return value
    text = fenced[1].strip() if (fenced := _FENCED.fullmatch(value.strip())) else value.strip()
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, dict | list) or json.dumps(parsed, allow_nan=True) == text else value


def dig(value: Any, path: list[str]) -> Any:
    """The value at `path` inside nested lists, objects or JSON text, or MISSING."""
    for part in path:
        value = as_value(value)
        if isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            value = value[int(part)]
        elif isinstance(value, dict) and part in value:
            value = value[part]
        else:
            return MISSING
    return value


def look_up(name: str, values: Values) -> Any:
    family, member, *path = name.split(".")
    return dig(values.get(f"{family}.{member}", MISSING), path)


def fill(text: str, values: Values) -> str:
    def filled(found: re.Match[str]) -> str:
        return found[0] if (value := look_up(found[1], values)) is MISSING else as_text(value)

    return TEMPLATE.sub(filled, text)


def fill_data(data: Any, values: Values) -> Any:
    if isinstance(data, dict):
        return {key: fill_data(inner, values) for key, inner in data.items()}
    if isinstance(data, list):
        return [fill_data(inner, values) for inner in data]
    return fill(data, values) if isinstance(data, str) else data
