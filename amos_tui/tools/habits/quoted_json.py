"""Lists, objects and numbers that a model sent as strings of JSON."""

from collections.abc import Iterator
from typing import Any

from amos_tui.schema.jsontext import JsonError, from_json
from amos_tui.schema.values import Json

MAX_DEPTH = 12
_TYPES: dict[type, tuple[str, ...]] = {
    list: ("array",),
    dict: ("object",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number",),
}


def decoded(given: Any) -> Any:
    """Decode a string of JSON. Anything else is returned as it is."""
    try:
        return from_json(given) if isinstance(given, str) else given
    except JsonError:
        return given


def unquoted(given: Any, schema: Any, root: Json, depth: int = 0) -> Any:
    """Decode each JSON string in `given` where the schema accepts the decoded type and not a string."""
    if depth > MAX_DEPTH or not (shapes := list(_shapes(schema, root, 0))):
        return given
    if isinstance(given, str):
        allowed = {kind for shape in shapes for kind in _kinds(shape)}
        if "string" in allowed or allowed.isdisjoint(_TYPES.get(type(inner := decoded(given)), ())):
            return given
        given = inner
    if isinstance(given, list):
        items = {"anyOf": [shape["items"] for shape in shapes if "items" in shape]}
        return [unquoted(inner, items, root, depth + 1) for inner in given]
    if isinstance(given, dict):
        return {
            name: unquoted(inner, _member(shapes, name), root, depth + 1) for name, inner in given.items()
        }
    return given


def _member(shapes: list[Json], name: str) -> Json:
    described = (shape.get("properties", {}).get(name, shape.get("additionalProperties")) for shape in shapes)
    return {"anyOf": [schema for schema in described if isinstance(schema, dict)]}


def _kinds(shape: Json) -> list[str]:
    implied = "object" if "properties" in shape else "array" if "items" in shape else "string"
    kinds = shape.get("type", implied)
    return kinds if isinstance(kinds, list) else [kinds]


def _shapes(schema: Any, root: Json, depth: int) -> Iterator[Json]:
    """The alternatives of a schema, with references inside `root` followed. Nothing is ever fetched."""
    if not isinstance(schema, dict) or depth > MAX_DEPTH // 3:
        return
    inner = [shape for key in ("anyOf", "oneOf", "allOf") for shape in schema.get(key, ())]
    if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
        target: Any = root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        inner.append(target)
    if not inner or schema.keys() & {"type", "properties", "items"}:
        yield schema
    for shape in inner:
        yield from _shapes(shape, root, depth + 1)
