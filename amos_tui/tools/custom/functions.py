"""Describing typed functions as tools, and calling them."""

import inspect
import json
import re
from collections.abc import Callable
from types import ModuleType
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python

from amos_tui.schema.errors import BadCallError
from amos_tui.schema.evidence import MAX_RECORD_BYTES
from amos_tui.schema.values import Json
from amos_tui.tools.custom import DECLARED, Result, tool

Function = Callable[..., Any]


def describe(module: ModuleType) -> list[Json]:
    """Tool definitions for the functions marked with `tool` or, if there are none, for all public ones."""
    functions = {key: member for key, member in vars(module).items() if inspect.isfunction(member)}
    marked = {key: function for key, function in functions.items() if hasattr(function, DECLARED)} or {
        key: tool(function)
        for key, function in functions.items()
        if function.__module__ == module.__name__ and not key.startswith("_")
    }
    if not marked:
        raise ValueError("it defines no public function")
    definitions = []
    for key, function in marked.items():
        declared = getattr(function, DECLARED)
        check_name(name := declared["name"] or key)
        about = {"name": name, "function": key, "description": inspect.getdoc(function) or name}
        definitions.append(declared | about | {"parameters": arguments_of(function).model_json_schema()})
    return definitions


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(f"{name} cannot name a tool: use up to 64 of A-Z, a-z, 0-9, _ and -")


def run(function: Function, arguments: Json, call: Callable[..., object]) -> Json:
    """Validate the arguments, call the function through `call`, and return the reply for the parent."""
    try:
        keywords = keywords_for(arguments_of(function), arguments)
    except BadCallError as error:
        return {"error": str(error), "started": False}
    returned = call(function, **keywords)
    result = returned if isinstance(returned, Result) else Result(returned)
    data = to_jsonable_python(result.content, fallback=str)
    text = data if isinstance(data, str) else "" if data is None else json.dumps(data, ensure_ascii=False)
    return {
        "text": text[:MAX_RECORD_BYTES],
        "cut": len(text[MAX_RECORD_BYTES:].encode(errors="replace")),
        "outcome": str(result.outcome),
        "detail": str(result.detail),
    }


def run_sample() -> None:
    """Describe and run a tool, so that pydantic loads now what it would load for the first one."""

    def sample(text: str, count: int | None = None, words: list[str] | None = None) -> Json:
        return {}

    arguments_of(sample).model_json_schema()
    run(sample, {"text": ""}, lambda function, **keywords: function(**keywords))


def keywords_for(model: type[BaseModel], arguments: Json) -> dict[str, object]:
    """A call's arguments, converted to the types of an `arguments_of` model. Raises BadCallError."""
    try:
        given = model.model_validate(arguments)
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        raise BadCallError(f"Bad arguments: {problems}.") from None
    return {str(field.alias): getattr(given, key) for key, field in model.model_fields.items()}


def arguments_of(function: Function) -> type[BaseModel]:
    """A model of the function's signature."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in hints or parameter.kind not in (
            parameter.POSITIONAL_OR_KEYWORD,
            parameter.KEYWORD_ONLY,
        ):
            raise TypeError(f"{function.__name__} must take named, typed arguments, such as `{name}: str`")
        # By alias, since an argument may be called `json` or `schema`, which a model cannot have.
        typed = Annotated[hints[name], Field(alias=name)]  # type: ignore[valid-type]
        fields[f"argument{len(fields)}"] = (
            typed,
            ... if parameter.default is parameter.empty else parameter.default,
        )
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
