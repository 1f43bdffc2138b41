"""Validating a model's answer against a JSON Schema."""

from itertools import islice
from typing import Any

from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.jsontext import JsonError, find_json
from amos_tui.schema.text import one_line, well_formed
from amos_tui.schema.values import Json

MOST_PROBLEMS = 5


class MismatchError(AmosError):
    """An answer is not what its schema asks for. The message suits a request for repair."""


def check_schema(schema: Json) -> None:
    """Raises UsageError if `schema` is not a JSON Schema."""
    _validator(schema)


def parse_and_check(text: str, schema: Json) -> Any:
    """Find the JSON in `text`, and validate it. Raises MismatchError."""
    from referencing.exceptions import Unresolvable

    validator = _validator(schema)
    try:
        answer = find_json(well_formed(text))
        errors = list(islice(validator.iter_errors(answer), MOST_PROBLEMS))
    except JsonError as error:
        raise MismatchError(f"The answer is {not_json(text, error)}.") from None
    except RecursionError:
        raise MismatchError("The answer is nested too deeply to be checked.") from None
    except Unresolvable as error:
        raise UsageError(
            f"The schema refers to {error.ref}, which it does not hold. Put that part in $defs."
        ) from None
    if errors:
        problems = "; ".join(f"{error.json_path}: {_brief(error.message)}" for error in errors)
        raise MismatchError(f"The answer does not match the schema: {problems}.")
    return answer


def not_json(text: str, error: Exception) -> str:
    """Words for a reply that is not JSON. They quote it, and give the parser's reason unless it is plain prose."""
    reason = f" ({error})" if "{" in text or "[" in text else ""
    return f"not JSON{reason}: “{one_line(text, 160)}”" if text.strip() else "empty, and so not JSON"


def _brief(message: str) -> str:
    """Shorten a validation message in the middle: it starts with the whole value, and ends with the rule."""
    return one_line(message if len(message) <= 240 else f"{message[:80]}…{message[-160:]}", 300)


def _validator(schema: Json) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry

    named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    kind = validator_for(schema, default=Draft202012Validator) if named else Draft202012Validator
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise UsageError(f"That is not a JSON Schema: {error.json_path}: {_brief(error.message)}.") from None
    except RecursionError:
        raise UsageError("The schema is nested too deeply.") from None
    return kind(schema, registry=Registry())  # with no registry given, a remote $ref would be fetched
