"""The types that define a tool and its calls.

A tool works in two steps: `prepare` changes nothing and says exactly what would happen, and the action that
it returns is what the user approves and what then runs.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from msgspec import field
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.json_schema import SkipJsonSchema

from amos_tui.schema.changes import Guard
from amos_tui.schema.effects import Effect
from amos_tui.schema.errors import BadCallError
from amos_tui.schema.messages import Image, ToolSchema
from amos_tui.schema.outcomes import FileWrite, LineRange, Outcome
from amos_tui.schema.ports import Interaction
from amos_tui.schema.values import Json, Value
from amos_tui.session.journal import Session
from amos_tui.tools.workspace import Workspace

if TYPE_CHECKING:
    from amos_tui.tools.permissions import Permissions

BRIEF_WORDS = 7


class Need(Value):
    """A permission that an action needs beyond reading the workspace.

    `edit` is a write that edit mode allows. No mode allows a `repeat`, or what a `rule` says to ask about.
    """

    kind: Literal["read", "edit", "write", "command", "host", "tool", "repeat", "rule"]
    subject: str  # a path, a command, a host or a tool
    reason: str
    grant: str | None = None  # the subject that a lasting yes would cover; None: it asks every time
    exact: bool = False  # it destroys something, so no grant of a mere prefix covers it


class ToolResult(Value):
    """What a tool call produced: its content, its outcome, and facts for the session to record."""

    content: str | bytes  # all of it: the core keeps it as evidence and shows the model what fits
    outcome: Outcome = Outcome()
    data: str | bytes | None = None  # for a program: the value alone, without headings, warnings or remarks
    keeps_data: bool = False  # set by such a caller, to have `data` committed with the receipt
    requested_range: bool = (
        False  # the model asked for this text, so it goes in whole if it can, and stays longer
    )
    page: str | None = None  # what the model is shown, if the tool has chosen that itself
    recorded: bool = True  # false for a tool that only reads evidence
    cut: int = 0  # bytes that the tool could not keep
    diff: str = ""
    notice: str = ""  # a line for the user
    seen: Mapping[str, str] = field(default_factory=dict)  # this and the rest are as in ToolFinished
    seen_in_part: Mapping[str, LineRange] = field(default_factory=dict)
    image: Image | None = None  # for the model; `content` holds its bytes
    starts_job: int | None = None
    ends_job: int | None = None
    reports_job: int | None = None
    changed: tuple[str, ...] = ()  # set by the core, from what undo found


class Action(Value):
    """A prepared tool call: what it would do, the permissions it needs, and the function that runs it."""

    summary: str
    effect: Effect
    run: Callable[[], Awaitable[ToolResult]]
    needs: tuple[Need, ...] = ()
    preview: str = ""  # for the approval; the arguments, if empty
    syntax: str = "text"
    warnings: tuple[str, ...] = ()  # for the approval too: why it cannot run in the sandbox
    purpose: str = ""  # the model's own word on why
    commands: tuple[str, ...] = ()  # every shell command in it, for the blocklist
    reads: tuple[Path, ...] = ()  # the files that it is known to show, for the ask rules
    changes: tuple[Path, ...] = ()  # and those that its words say it changes
    replaces: tuple[Path, ...] = ()  # of those: what they hold is thrown away
    writes: tuple[FileWrite, ...] = ()  # all that it will change, if that is known beforehand
    remote: bool = False  # it runs on another machine, so undo need not watch it
    was_idle: Callable[[int], bool] | None = None  # this and the next are as in `Step`
    only_serves: bool = False
    guard: Guard | None = None  # set if it runs in the sandbox
    partial: Callable[[], ToolResult] | None = None  # what there is to keep if it is cancelled
    alone: bool = False  # a read that must not run beside others, such as a question
    steps: tuple[tuple[str, Json], ...] = ()  # the simpler calls that it amounts to, for rules and hooks
    sub_run: str = ""  # the session that does the work


class ToolContext(Value):
    """What a tool is given for one call, besides its arguments."""

    session: Session
    workspace: Workspace
    interaction: Interaction
    call_id: str
    result_tokens: int  # a longer result is shown as a preview
    range_tokens: int
    capacity: int = 0  # of the window, in tokens
    by_model: bool = False  # if false, the call is taken literally, and its result is not paged
    for_data: bool = False  # a program reads the result, so the tool gives all of it as `data`, or fails
    private: bool = False  # the model must not learn of it
    permissions: "Permissions | None" = None  # those that will judge the call


Prepare = Callable[[Json, ToolContext], Awaitable[Action]]


class Tool(Value, dict=True):
    """A tool's definition, and the function that prepares a call of it."""

    name: str
    description: str
    parameters: Json | type[BaseModel]  # read `schema`, which describes a model only once it is needed
    prepare: Prepare  # raises ToolError
    source: str = "built-in"
    deferred: bool = False  # listed in a few words, until the model loads it
    brief: str = ""  # those words, if the start of the description will not do
    listed_for: re.Pattern[str] | None = None  # the models that are told of it; any model may call it

    @property
    def listing(self) -> str:
        """The tool's name and a few words, which the model sees while the tool is deferred."""
        words = self.brief or " ".join(re.split(r"\. |\n", self.description.strip())[0].split()[:BRIEF_WORDS])
        return f"{self.name} ({words[:80].rstrip('.,:')})" if words else self.name

    @cached_property
    def schema(self) -> ToolSchema:
        given = self.parameters
        parameters = compact_schema(given.model_json_schema()) if isinstance(given, type) else given
        return ToolSchema(name=self.name, description=self.description, parameters=parameters)


class Arguments(BaseModel):
    """Unknown arguments are refused: ignoring one would run something other than what was meant."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


A = TypeVar("A", bound=BaseModel)
T = TypeVar("T")
Unlisted = Annotated[T, SkipJsonSchema()]  # an argument that is understood, and costs no tokens


def tool(
    name: str, description: str, arguments: type[A], *, deferred: str = ""
) -> Callable[[Callable[[A, ToolContext], Awaitable[Action]]], Tool]:
    """Make a tool from a function of validated arguments. `deferred` lists it in those few words."""

    def make(function: Callable[[A, ToolContext], Awaitable[Action]]) -> Tool:
        async def prepare(raw: Json, context: ToolContext) -> Action:
            return await function(validated(arguments, raw), context)

        return Tool(
            name=name,
            description=description,
            parameters=arguments,
            prepare=prepare,
            deferred=bool(deferred),
            brief=deferred,
        )

    return make


def validated(arguments: type[A], raw: Json) -> A:
    try:
        # Models often send null for an argument that they mean to leave out.
        return arguments.model_validate({key: given for key, given in raw.items() if given is not None})
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        listed = ", ".join(arguments.model_json_schema().get("properties", ()))
        raise BadCallError(f"Bad arguments: {problems}. It takes: {listed}.") from error


def compact_schema(schema: Any) -> Any:
    """A JSON schema without the keys that cost tokens in every request and tell the model little."""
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
