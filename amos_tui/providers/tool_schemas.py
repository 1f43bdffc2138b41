"""Adapting a tool's schema to what a vendor accepts.

A refused schema would fail every request, whatever the prompt. What the vendor's schema cannot express goes
into a description for the model. The tool still checks its arguments.
"""

import json
import re
from itertools import count
from typing import Any

from amos_tui.schema.json_pointer import pointed_at
from amos_tui.schema.messages import ToolSchema
from amos_tui.schema.values import Json

MOST_EXPANSIONS = 200  # of `$ref`, for one tool: references that each name several grow exponentially
_ANTHROPIC_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_BOUNDS = ("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern")
_TOLD = ("format", "default", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_ANYTHING = ("string", "number", "boolean", "object")


def for_anthropic(tool: ToolSchema) -> Json:
    """A tool in Anthropic's form.

    Anthropic refuses argument names such as `filter[name]` or `$top`, so those move to the description.
    """
    schema, description = tool.parameters, tool.description
    properties = schema.get("properties", {})
    if odd := {name: about for name, about in properties.items() if not _ANTHROPIC_NAME.fullmatch(name)}:
        required = schema.get("required", ())
        unlisted = {"properties": odd, "required": [name for name in required if name in odd]}
        description += f"\nIt also takes these arguments: {json.dumps(unlisted, ensure_ascii=False)}"
        schema = schema | {
            "properties": {name: about for name, about in properties.items() if name not in odd},
            "required": [name for name in required if name not in odd],
            "additionalProperties": True,
        }
    return {"name": tool.name, "description": description, "input_schema": schema}


def for_google(tool: ToolSchema) -> Json:
    """A tool in Google's form: a subset of OpenAPI 3.0, and no schema at all for a tool without arguments."""
    parameters = _OpenApi(tool.parameters).convert(tool.parameters, ())
    described: Json = {"name": tool.name, "description": tool.description}
    return described | {"parameters": parameters} if parameters.get("properties") else described


class _OpenApi:
    def __init__(self, root: Json) -> None:
        self._root, self._expansions = root, count()

    def convert(self, schema: Any, within: tuple[str, ...]) -> Json:
        """Convert a JSON Schema to Google's subset. `within` are the references that are being expanded."""
        schema, within = self._flattened(schema, within)
        shapes = schema.get("anyOf") or schema.get("oneOf")
        kinds = schema.get("type") or _implied_type(schema)
        if not shapes and isinstance(kinds, str):
            return self._one_shape(schema, kinds, within)
        shared = {key: inner for key, inner in schema.items() if key not in ("anyOf", "oneOf")}
        choices: list[Json] = []
        for shape in shapes or [{"type": kind} for kind in kinds]:  # `anyOf` may have nothing beside it
            choice = self.convert(_merged(shared, shape), within)
            choices += choice.get("anyOf", [choice])
        choices = [choice for choice in choices if choice["type"] != "null"] or [{"type": "string"}]
        return {"anyOf": choices} if len(choices) > 1 else choices[0]

    def _flattened(self, schema: Any, within: tuple[str, ...]) -> tuple[Json, tuple[str, ...]]:
        flat = dict(schema) if isinstance(schema, dict) else {}
        parts = list(flat.pop("allOf", ()))
        if reference := flat.pop("$ref", None):
            endless = reference in within or next(self._expansions) >= MOST_EXPANSIONS
            parts.append({"type": "object"} if endless else pointed_at(reference, self._root))
            within = (*within, reference)
        for part in parts:
            inner, within = self._flattened(part, within)
            flat = _merged(inner, flat)
        return flat, within

    def _one_shape(self, schema: Json, kind: str, within: tuple[str, ...]) -> Json:
        shape = {"type": kind} | {key: schema[key] for key in _BOUNDS if key in schema}
        told = {key: schema[key] for key in _TOLD if schema.get(key) is not None}
        if allowed := [one for one in _allowed(schema) if one is not None]:
            textual = kind == "string" and all(one and isinstance(one, str) for one in allowed)
            (shape if textual else told)["enum"] = allowed
        if description := f"{schema.get('description', '')} {json.dumps(told) if told else ''}".strip():
            shape["description"] = description
        if kind == "array":
            shape["items"] = self.convert(schema.get("items"), within)
        if kind == "object" and (properties := schema.get("properties")):
            shape["properties"] = {name: self.convert(about, within) for name, about in properties.items()}
            if required := [name for name in schema.get("required", ()) if name in properties]:
                shape["required"] = required
        return shape


def _merged(base: Json, over: Any) -> Json:
    if not isinstance(over, dict):
        return base
    merged = base | over
    if "properties" in base and "properties" in over:
        merged["properties"] = base["properties"] | over["properties"]
    if "required" in base and "required" in over:
        merged["required"] = list(dict.fromkeys([*base["required"], *over["required"]]))
    return merged


def _allowed(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def _implied_type(schema: Json) -> str | tuple[str, ...]:
    if "properties" in schema:
        return "object"
    if "items" in schema:
        return "array"
    allowed = _allowed(schema)
    return "string" if allowed and all(isinstance(one, str) for one in allowed) else _ANYTHING
