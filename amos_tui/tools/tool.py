"""A tool works in two steps. `prepare` changes nothing and says exactly what would happen;
the action that it returns is what the user approves and what then runs."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeVar

from msgspec import field
from pydantic import BaseModel, ConfigDict, ValidationError

from amos_tui.schema.effects import Effect
from amos_tui.schema.errors import BadCallError
from amos_tui.schema.messages import ToolSchema
from amos_tui.schema.outcomes import FileChange, Outcome
from amos_tui.schema.ports import Interaction
from amos_tui.schema.values import Json, Value
from amos_tui.session.journal import Session
from amos_tui.tools.workspace import Workspace


class Need(Value):
    """Something beyond reading the workspace. `edit` is a write that edit mode allows."""

    kind: Literal["read", "edit", "write", "command", "host", "tool", "repeat"]
    subject: str  # a path, a command, a host or a tool
    reason: str
    grant: str | None = None  # the subject that a lasting yes would cover; None: it asks every time


class ToolResult(Value):
    content: str | bytes  # all of it: the core keeps it as evidence and shows the model what fits
    outcome: Outcome = Outcome()
    deliberate: bool = False  # the model chose this range, so it goes in whole if it can
    recorded: bool = True  # false for a tool that only reads evidence
    cut: int = 0  # bytes that the tool could not keep
    diff: str = ""
    notice: str = ""  # a line for the user
    seen: Mapping[str, str] = field(default_factory=dict)


class Action(Value):
    summary: str
    effect: Effect
    run: Callable[[], Awaitable[ToolResult]]
    needs: tuple[Need, ...] = ()
    preview: str = ""  # for the approval; the arguments, if empty
    syntax: str = "text"
    commands: tuple[str, ...] = ()  # every shell command in it, for the blocklist
    changes: tuple[FileChange, ...] = ()
    partial: Callable[[], ToolResult] | None = None  # what there is to keep if it is cancelled
    alone: bool = False  # a read that must not run beside others, such as a question


class ToolContext(Value):
    session: Session
    workspace: Workspace
    interaction: Interaction
    call_id: str
    result_tokens: int  # a longer result is shown as a preview
    deliberate_tokens: int


Prepare = Callable[[Json, ToolContext], Awaitable[Action]]


class Tool(Value, dict=True):
    name: str
    description: str
    parameters: Json | type[BaseModel]  # read `schema`, which describes a model only once it is needed
    prepare: Prepare  # raises ToolError
    source: str = "built-in"
    deferred: bool = False  # listed by name only, until the model loads it

    @cached_property
    def schema(self) -> ToolSchema:
        given = self.parameters
        parameters = compact_schema(given.model_json_schema()) if isinstance(given, type) else given
        return ToolSchema(name=self.name, description=self.description, parameters=parameters)


class Arguments(BaseModel):
    """Unknown arguments are refused: ignoring one would run something other than what was meant."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


A = TypeVar("A", bound=BaseModel)


def tool(
    name: str, description: str, arguments: type[A], *, deferred: bool = False
) -> Callable[[Callable[[A, ToolContext], Awaitable[Action]]], Tool]:
    """Make a tool from a function of validated arguments."""

    def make(function: Callable[[A, ToolContext], Awaitable[Action]]) -> Tool:
        async def prepare(raw: Json, context: ToolContext) -> Action:
            return await function(validated(arguments, raw), context)

        return Tool(
            name=name, description=description, parameters=arguments, prepare=prepare, deferred=deferred
        )

    return make


def validated(arguments: type[A], raw: Json) -> A:
    try:
        # Models often send null for an argument that they mean to leave out.
        return arguments.model_validate({key: given for key, given in raw.items() if given is not None})
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        raise BadCallError(
            f"Bad arguments: {problems}. It takes: {', '.join(arguments.model_fields)}."
        ) from error


def compact_schema(schema: Any) -> Any:
    """Without what costs tokens in every request and tells the model little."""
    if isinstance(schema, list):
        return [compact_schema(inner) for inner in schema]
    if not isinstance(schema, dict):
        return schema
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        schema = {key: inner for key, inner in schema.items() if key != "anyOf"} | choices[0]
    noise = ("title", "default", "additionalProperties", "minimum", "exclusiveMinimum", "minLength")
    return {
        key: {name: compact_schema(member) for name, member in inner.items()}
        if key in ("properties", "$defs")
        else compact_schema(inner)
        for key, inner in schema.items()
        if key not in noise or (key == "additionalProperties" and isinstance(inner, dict))
    }
