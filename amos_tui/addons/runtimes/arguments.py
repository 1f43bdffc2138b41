"""The JSON that `/runtime` takes. It can choose a turn's input, and never a connector, policy or tool."""

from hashlib import sha256
from typing import Any, Literal, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from amos_tui.addons.runtimes.base import Request
from amos_tui.agent.schema_check import check_schema
from amos_tui.schema.errors import UsageError
from amos_tui.schema.jsontext import JsonError, from_json
from amos_tui.schema.messages import Prompt
from amos_tui.schema.text import one_line, well_formed

O = TypeVar("O", bound="RunArguments")  # noqa: E741


class RunArguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, alias_generator=to_camel, defer_build=True)


class Reasoning(RunArguments):
    effort: str


class ResponseFormat(RunArguments):
    type: Literal["json_schema"] = "json_schema"
    name: str = ""
    shape: dict[str, Any] = Field(alias="schema")


class RunOptions(RunArguments):
    request_id: str | None = Field(None, min_length=1, max_length=256)
    model: str | None = None
    reasoning: Reasoning | None = None
    response_format: ResponseFormat | None = None
    metadata: dict[str, Any] = {}


class StartArguments(RunArguments):
    input: str = Field(pattern=r"\S")
    options: RunOptions = Field(default_factory=lambda: RunOptions.model_validate({}))

    @property
    def digest(self) -> str:
        return sha256(msgspec.json.encode(self.model_dump(), order="sorted")).hexdigest()

    def request(self) -> Request:
        options = self.options
        if options.response_format:
            check_schema(options.response_format.shape)
        return Request(
            prompt=Prompt(text=self.input),
            model=options.model,
            effort=options.reasoning.effort if options.reasoning else None,
            schema=options.response_format.shape if options.response_format else None,
        )


class ObserveArguments(RunArguments):
    run_id: str
    after_sequence: int = Field(0, ge=0)


class Reference(RunArguments):
    version: Literal[1]
    id: str


def parse(shape: type[O], text: str) -> O:
    try:
        return shape.model_validate(from_json(well_formed(text)))
    except JsonError as error:
        raise UsageError(f"That is not JSON: {error}.") from None
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        place = one_line(".".join(map(str, problem["loc"]))) or "The JSON"
        said = (
            "is not a field that it takes"
            if problem["type"] == "extra_forbidden"
            else f"is wrong: {problem['msg']}"
        )
        raise UsageError(f"{place} {said}. See docs/runtimes.md for the form.") from None
