"""Making a server's tool definitions ones that every provider accepts."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import count
from typing import Any

from amos_tui.schema.json_pointer import pointed_at
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

MAX_NAME = 64
_PLAIN_NAME = re.compile(rf"[A-Za-z][A-Za-z0-9_-]{{,{MAX_NAME - 1}}}")
_COMBINERS = ("allOf", "anyOf", "oneOf")
MOST_INLINED = 50  # references, for one tool
_HOLD_SCHEMAS = (
    *_COMBINERS,
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "additionalProperties",
    "items",
    "prefixItems",
    "additionalItems",
)
_HOLD_NAMED_SCHEMAS = (
    "properties",
    "patternProperties",
    "definitions",
    "$defs",
    "dependencies",
    "dependentSchemas",
)
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_INTO_A_TUPLE = re.compile(r"^#.*/(items|prefixItems)/\d+(/|$)")


def offered_name(server: str, tool: str) -> str:
    """The name under which the model sees a server's tool.

    It is valid, unique, and the same whatever other servers and tools there are.
    """
    name = f"{server}__{tool}"
    if _PLAIN_NAME.fullmatch(name) and "__" not in f"{server}_":
        return name
    digest = sha256(ascii((server, tool)).encode()).hexdigest()[:8]
    return _respelt(server, tool)[: MAX_NAME - 9] + f"_{digest}"


def may_be_of(server: str, offered: str) -> bool:
    """Whether a tool's name has the form of that server's. One that is not connected cannot be asked."""
    return offered.startswith((f"{server}__", _respelt(server, "")))


def _respelt(server: str, tool: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server[:20]}__{tool}")
    return plain if plain[0].isalpha() else f"mcp{plain}"


def schema_problem(schema: object) -> str | None:
    """Why a tool's input schema cannot be used, even once it is rewritten, or None if it can."""
    from jsonschema import Draft202012Validator, SchemaError

    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        return "its input schema does not describe an object"
    try:
        # No format checker: a JavaScript server's patterns need not be Python's.
        dialect: Any = Draft202012Validator
        dialect.check_schema(portable(schema), format_checker=None)
    except SchemaError as error:
        return f"its input schema is invalid at {error.json_path}: {one_line(error.message, 80)}"
    except RecursionError:
        return "its input schema is nested too deeply"
    return None


def portable(schema: Json) -> Json:
    """A tool's input schema, rewritten in the part of JSON Schema 2020-12 that every provider accepts.

    Providers refuse a choice of shapes at the top, an array without `items`, and the forms of older drafts. The
    server still checks the arguments.
    """
    shapes = [one for key in _COMBINERS if isinstance(schema.get(key), list) for one in schema[key]]
    properties: Any = {}
    for given in (one.get("properties", {}) for one in (*shapes, schema) if isinstance(one, dict)):
        properties = properties | given if isinstance(properties, dict) and isinstance(given, dict) else given
    kept = {key: inner for key, inner in schema.items() if key not in (*_COMBINERS, "not", "enum")}
    return dict(_modern(kept | {"type": "object", "properties": properties}, schema, count()))


def _modern(schema: Any, root: Json, inlined: Iterator[int]) -> Any:
    if isinstance(schema, list):
        return [_modern(inner, root, inlined) for inner in schema]
    if not isinstance(schema, dict):
        return schema
    reference = schema.get("$ref")
    if isinstance(reference, str) and (_INTO_A_TUPLE.search(reference) or not pointed_at(reference, root)):
        # Its target is about to move, or is not there.
        target = pointed_at(reference, root) if next(inlined) < MOST_INLINED else {}
        return _modern(target | {key: inner for key, inner in schema.items() if key != "$ref"}, root, inlined)
    new = {key: inner for key, inner in _draft_4_mended(schema).items() if key not in ("$schema", "$id")}
    for key, inner in new.items():
        if key in _HOLD_SCHEMAS:
            new[key] = _modern(inner, root, inlined)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(inner, dict):
            new[key] = {name: _modern(one, root, inlined) for name, one in inner.items()}
    if isinstance(new.get("items"), list) or isinstance(new.get("prefixItems"), list):
        return _tuple_as_array(new)
    return {"items": {}} | new if new.get("type") == "array" else new


def _draft_4_mended(schema: Json) -> Json:
    """Without the flags that later drafts replaced: `exclusiveMinimum: true`, and draft 3's `required: true`."""
    flags = {key for key in (*_BOUNDS, "required") if isinstance(schema.get(key), bool)}
    new = {key: inner for key, inner in schema.items() if key not in flags}
    for exclusive, bound in _BOUNDS.items():
        if schema.get(exclusive) is True and bound in new:
            new[exclusive] = new.pop(bound)
    return new


def _tuple_as_array(schema: Json) -> Json:
    """An array of any of a tuple's shapes. Their order goes into the description."""
    is_old = isinstance(schema.get("items"), list)
    places, rest = (
        (schema["items"], schema.get("additionalItems"))
        if is_old
        else (schema["prefixItems"], schema.get("items"))
    )
    new = {key: inner for key, inner in schema.items() if key not in ("prefixItems", "additionalItems")}
    shapes = list({json.dumps(one): one for one in (*places, rest) if isinstance(one, dict)}.values())
    if len(shapes) > 1:
        order = json.dumps(places, ensure_ascii=False)
        new["description"] = f"{schema.get('description', '')} Its items, in order: {order}".strip()
    new["items"] = {"anyOf": shapes} if len(shapes) > 1 else next(iter(shapes), {})
    return {"maxItems": len(places)} | new if rest is False else new
