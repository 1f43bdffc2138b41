"""The schema of a routine file."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, PositiveInt, model_validator

from amos_tui.config.section import Table
from amos_tui.config.sections.limits import Caps
from amos_tui.schema.events.limits import Measure

MOST_ITERATIONS = MOST_TASKS = 1000
CAP_NAMES: dict[str, Measure] = {"calls": "calls", "tokens": "tokens", "cost": "cost", "time": "seconds"}
MOST_LEVELS = 32
MOST_PARALLEL = 32
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Words = Annotated[str, Field(pattern=r"\S")]
Seconds = Annotated[float, Field(gt=0, le=600)]
ResultKey = Annotated[str, Field(pattern=r"^[A-Za-z0-9-][\w-]*(\.[\w-]+)*$", max_length=150)]
_DENIALS = {
    "exists": "does not exist",
    "not_exists": "exists",
    "equals": "is not",
    "contains": "does not contain",
    "truthy": "is empty or false",
    "greater_than": "is not greater than",
    "less_than": "is not less than",
}


def _one_of(table: Table, *keys: str) -> str:
    given = [key for key in keys if getattr(table, key) is not None]
    if len(given) != 1:
        raise ValueError(f"give exactly one of {', '.join(keys)}")
    return given[0]


class Param(Table):
    description: str = ""
    default: JsonValue = None  # without one, it is required


class Test(Table):
    key: Words
    test: Literal["exists", "not_exists", "equals", "contains", "truthy", "greater_than", "less_than"] = (
        "truthy"
    )
    value: JsonValue = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.value is None) != (self.test in ("exists", "not_exists", "truthy")):
            raise ValueError(f"the test {self.test} takes {'a' if self.value is None else 'no'} value")
        if self.test.endswith("_than") and type(self.value) not in (int, float):
            raise ValueError(f"the test {self.test} takes a number as its value")
        return self

    @property
    def label(self) -> str:
        return f"{self.key} {self.test}" + (f" {self.value!r}" if self.value is not None else "")

    @property
    def denial(self) -> str:
        """What is the case when the test fails."""
        words = _DENIALS[self.test]
        return f"{self.key} {words}" + (f" {self.value!r}" if self.value is not None else "")


class Condition(Test):
    otherwise: Literal["skip", "fail", "wait"] = "skip"


class Until(Test):
    max_iterations: PositiveInt = Field(1, le=MOST_ITERATIONS)


class Source(Table):
    over: Words | list[JsonValue]
    path: str = ""
    lines: bool = False
    on_failure: Literal["stop", "skip"] = "stop"


class Map(Source):
    parallel: PositiveInt | None = Field(None, le=MOST_PARALLEL)


class Fold(Source):
    initial_value: JsonValue


class Verifier(Table):
    command: Words | None = None
    callback: Annotated[str, Field(pattern=r"^[^\x00]+\.py:\w+$")] | None = None
    confirm: Words | None = None
    timeout: Seconds = 30

    @model_validator(mode="after")
    def _check(self) -> Self:
        _one_of(self, "command", "callback", "confirm")
        return self


class FinalVerifier(Verifier):
    each_task: bool = False


_KEYS_OF_KIND = {
    "prompt": {"tools", "attempts", "criteria", "min_score", "max_output_tokens", "answer_schema"},
    "tool": {"args", "timeout", "allow_failure"},
    **{flow: {"tasks"} for flow in ("map", "fold", "until")},
}


class Task(Table):
    name: Name
    needs: list[Name] = Field(default_factory=list)
    when: Condition | None = None
    verify: Verifier | None = None
    result_key: ResultKey | None = None

    prompt: Words | None = None
    tools: list[str] | None = None
    answer_schema: dict[str, JsonValue] | None = Field(None, alias="schema")
    attempts: PositiveInt | None = Field(None, le=10)
    criteria: list[Words] = Field(default_factory=list)
    min_score: int = Field(80, ge=0, le=100)
    max_output_tokens: PositiveInt | None = None

    tool: Words | None = None
    args: dict[str, JsonValue] = Field(default_factory=dict)
    timeout: Seconds = 30
    allow_failure: bool = False

    map: Map | None = None
    fold: Fold | None = None
    until: Until | None = None
    tasks: list["Task"] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = _one_of(self, *_KEYS_OF_KIND)
        foreign = set().union(*_KEYS_OF_KIND.values()) - _KEYS_OF_KIND[kind]
        if misplaced := sorted(self.model_fields_set & foreign):
            raise ValueError(
                f"{Task.model_fields[misplaced[0]].alias or misplaced[0]} does not go with {kind}"
            )
        if "tasks" in _KEYS_OF_KIND[kind] and not self.tasks:
            raise ValueError(f"{kind} needs tasks of its own to repeat")
        if self.fold and not self.result_key:
            raise ValueError("a fold needs a result_key")
        return self

    @property
    def kind(self) -> str:
        return _one_of(self, *_KEYS_OF_KIND)

    @property
    def source(self) -> Source | None:
        return self.map or self.fold


class Routine(Table):
    description: str = ""
    params: dict[Name, Param] = Field(default_factory=dict)
    limits: Caps = Field(default_factory=Caps.model_construct)
    before: list[Task] = Field(default_factory=list)
    tasks: list[Task] = Field(min_length=1)
    after: list[Task] = Field(default_factory=list)
    verify: FinalVerifier | None = None

    @property
    def steps(self) -> list[Task]:
        return [*self.before, *self.tasks, *self.after]

    @property
    def verifiers(self) -> list[Verifier]:
        return [found for found in (self.verify, *(task.verify for task in walk(self.steps))) if found]

    def verifier_of(self, task: Task) -> Verifier | None:
        shared = self.verify and self.verify.each_task and any(task is other for other in self.tasks)
        return task.verify or (self.verify if shared else None)


def walk(tasks: list[Task]) -> Iterator[Task]:
    for task in tasks:
        yield task
        yield from walk(task.tasks)
