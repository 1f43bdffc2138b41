"""Making a server's tool definitions ones that every provider accepts."""

import re
from hashlib import sha256
from typing import Any

from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

MAX_NAME = 64
_PLAIN_NAME = re.compile(rf"[A-Za-z][A-Za-z0-9_-]{{,{MAX_NAME - 1}}}")
_COMBINERS = ("allOf", "anyOf", "oneOf")
_HOLD_DATA = ("default", "const", "enum", "examples")


def offered_name(server: str, tool: str) -> str:
    """The name under which the model sees a server's tool.

    It is valid, unique, and the same whatever other servers and tools there are.
    """
    name = f"{server}__{tool}"
    if _PLAIN_NAME.fullmatch(name) and "__" not in f"{server}_":
        return name
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server[:20]}__{tool}")
    digest = sha256(ascii((server, tool)).encode()).hexdigest()[:8]
    return f"{plain if plain[0].isalpha() else f'mcp{plain}'}"[: MAX_NAME - 9] + f"_{digest}"


def schema_problem(schema: object) -> str | None:
    """Why a tool's input schema cannot be used, or None if it can."""
    from jsonschema import Draft7Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        return "its input schema does not describe an object"
    if not isinstance(schema.get("$schema", ""), str):
        return "its input schema names no dialect"
    try:
        # No format checker: a JavaScript server's patterns need not be Python's.
        dialect: Any = validator_for(schema, default=Draft7Validator)
        dialect.check_schema(schema, format_checker=None)
    except SchemaError as error:
        return f"its input schema is invalid at {error.json_path}: {one_line(error.message, 80)}"
    except RecursionError:
        return "its input schema is nested too deeply"
    return None


def portable(schema: Json) -> Json:
    """A tool's input schema, rewritten so that every provider accepts it.

    Providers refuse a choice of shapes at the top, and an array without `items`. The server still checks the
    arguments.
    """
    properties: Json = {}
    for shape in (shape for combiner in _COMBINERS for shape in schema.get(combiner, ())):
        properties |= shape.get("properties", {}) if isinstance(shape, dict) else {}
    kept = {key: inner for key, inner in schema.items() if key not in (*_COMBINERS, "not", "enum", "$schema")}
    whole = kept | {"type": "object", "properties": properties | schema.get("properties", {})}
    return dict(_with_items(whole))


def _with_items(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_with_items(inner) for inner in schema]
    if not isinstance(schema, dict):
        return schema
    filled = {key: inner if key in _HOLD_DATA else _with_items(inner) for key, inner in schema.items()}
    return {"items": {}} | filled if schema.get("type") == "array" else filled
