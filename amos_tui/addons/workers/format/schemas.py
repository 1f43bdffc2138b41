"""The format's two subsets of JSON Schema. What lies outside a subset is cut away, and jsonschema does the rest."""

from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

MAX_DEPTH = 12
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_BOUNDS = ("minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems")


def output_problem(given: object, schema: Json) -> str:
    """Why `given` does not fit the schema of an output check; empty if it does."""
    return _problem(given, _for_output(schema, 0))


def capsule_problem(given: object, schema: Json) -> str:
    return _problem(given, _for_capsule(schema, 0))


def _problem(given: object, schema: Json | bool) -> str:
    from jsonschema import Draft202012Validator  # slow to import

    error = next(Draft202012Validator(schema).iter_errors(given), None)
    return f"{error.json_path}: {one_line(error.message, 200)}" if error else ""


def _for_output(schema: object, depth: int) -> Json | bool:
    if not isinstance(schema, dict) or depth > MAX_DEPTH:
        return False
    kept = {key: schema[key] for key in _BOUNDS if isinstance(schema.get(key), int | float)}
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        kept["type"] = [name for name in types if name in _TYPES]
    if "const" in schema:
        kept["const"] = schema["const"]
    if isinstance(schema.get("enum"), list):
        kept["enum"] = schema["enum"]
    return kept | _nested(schema, depth, capsule=False)


def _for_capsule(schema: object, depth: int) -> Json | bool:
    if not isinstance(schema, dict) or not schema:
        return schema == {}
    if isinstance(schema.get("anyOf"), list):
        return {"anyOf": [_for_capsule(choice, depth + 1) for choice in schema["anyOf"]]}
    return schema.get("type") in _TYPES and {"type": schema["type"]} | _nested(schema, depth, capsule=True)


def _nested(schema: Json, depth: int, capsule: bool) -> Json:
    cut = _for_capsule if capsule else _for_output
    kept: Json = {"additionalProperties": schema.get("additionalProperties") is not False}
    if "items" in schema:
        kept["items"] = cut(schema["items"], depth + 1)
    if isinstance(schema.get("properties"), dict):
        kept["properties"] = {name: cut(inner, depth + 1) for name, inner in schema["properties"].items()}
    if isinstance(schema.get("required"), list):
        kept["required"] = list(map(str, schema["required"]))
    return kept
