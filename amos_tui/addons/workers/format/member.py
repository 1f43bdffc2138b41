"""The base models and validators that the objects of an `.agent` file share."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)
from pydantic.alias_generators import to_camel

from amos_tui.schema.values import Json


class Member(BaseModel):
    """Unknown members are ignored here, and survive in the file's text."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, frozen=True, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _not_null(cls, given: object, info: ValidationInfo) -> object:
        if given is None and cls.model_fields[info.field_name or ""].default is None:
            raise ValueError("null is not allowed: leave the member out")
        return given


class Closed(Member):
    model_config = ConfigDict(extra="forbid")


def need(condition: object, fix: str) -> None:
    if not condition:
        raise ValueError(fix)


def need_unique(names: Iterable[str], what: str) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    need(not repeated, f"each {what} must be unique, and {', '.join(repeated)} is repeated")


def at_most(limit: int) -> AfterValidator:
    """A validator for a maximum length. The format counts UTF-16 code units, and objects as compact JSON."""

    def check(given: str | Json) -> str | Json:
        text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False, separators=",:")  # type: ignore[arg-type]
        need(units(text) <= limit, f"shorten it to {limit:,} characters")
        return given

    return AfterValidator(check)


def units(text: str) -> int:
    """The length of `text` in UTF-16 code units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def or_else(kind: Any, fallback: object) -> BeforeValidator:
    """A validator that replaces a value of another type with `fallback`, as if it were absent.

    It is for members that the format does not check.
    """
    return BeforeValidator(lambda given: given if isinstance(given, kind) else fallback)


def _filled(text: str) -> str:
    need(text.strip(), "it must not be blank")
    return text


Filled = Annotated[str, AfterValidator(_filled)]
Count = Annotated[int, Field(ge=1)]
Prose = Annotated[str, or_else(str, "")]
Loose = Annotated[Json, or_else(dict, {})]
Words = Annotated[
    list[str], BeforeValidator(lambda given: list(map(str, given)) if isinstance(given, list) else [])
]
Amount = Annotated[float, or_else(int | float, 0), BeforeValidator(lambda n: 0 if isinstance(n, bool) else n)]
