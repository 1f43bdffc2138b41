"""The events that a driver reports, in one form for every harness."""

from typing import Literal

from msgspec import field

from amos_tui.schema.errors import RunStatus
from amos_tui.schema.live import Activity, ReasoningDelta, TextDelta, ToolOutput
from amos_tui.schema.models import Usage
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.values import Json, Value

ToolKind = Literal["read", "search", "edit", "command", "fetch", "think", "other"]
StepStatus = Literal["pending", "in_progress", "completed"]


class Said(Value):
    """A whole message. It replaces the deltas before it. One with an `id` is recorded only once."""

    text: str
    id: str = ""


class ToolUse(Value):
    """A tool call that is starting, or that asks for permission to start.

    The kind `search` shows lines from the files below its paths, and `think` touches nothing outside the
    harness.
    """

    id: str
    name: str
    kind: ToolKind = "other"
    summary: str = ""
    arguments: Json = field(default_factory=dict)
    command: str = ""
    folder: str = ""  # where the command runs, if not in the workspace's root
    paths: tuple[str, ...] = ()
    url: str = ""
    diff: str = ""
    warning: str = ""  # what it wants beyond the call itself, such as leaving a sandbox
    remote: bool = False  # it runs on the vendor's machine


class ToolEnded(Value):
    """The result of a tool call."""

    use: ToolUse
    output: str
    outcome: Outcome = Outcome()


class Planned(Value):
    """The agent's whole current plan, as (status, text) steps."""

    steps: tuple[tuple[StepStatus, str], ...]


class Used(Value):
    """The turn's usage and cost so far. Each replaces the one before."""

    usage: Usage


class Gauged(Value):
    """Which model the harness uses, and how full its window is. None leaves a figure as it was."""

    model: str | None = None
    tokens: int | None = None
    window: int | None = None


class Remarked(Value):
    """A notice for the user that is not part of the agent's reply."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


Live = TextDelta | ReasoningDelta | ToolOutput | Activity
Report = Live | Said | ToolUse | ToolEnded | Planned | Used | Gauged | Remarked


class Ending(Value):
    """How a turn ended, according to the harness."""

    status: RunStatus = "done"
    reason: str = ""


STOPPED = Ending(status="cancelled", reason="Stopped.")
REFUSED = Ending(status="failed", reason="The model refused to answer.")


def outcome_of(ok: bool, exit_code: int | None = None) -> Outcome:
    if exit_code:
        return Outcome(status="failed", detail=f"exit {exit_code}")
    return Outcome(status="succeeded" if ok else "failed")


def text_argument(arguments: Json, *names: str) -> str:
    """The first of these arguments that is text."""
    return next((given for name in names if isinstance(given := arguments.get(name), str)), "")


def todo_plan(use: ToolUse) -> Planned | None:
    """The plan in a `todowrite` call, or None for any other call.

    Several harnesses keep their plan through that tool, which takes the whole list.
    """
    todos = use.arguments.get("todos")
    if use.name.lower() != "todowrite" or not isinstance(todos, list):
        return None
    return Planned(
        steps=tuple((t.get("status", "pending"), t.get("content", "")) for t in todos if isinstance(t, dict))
    )


def added(total: Usage, more: Usage) -> Usage:
    """The sum of two usages. A figure stays unknown until one of them reports it."""

    def plus(name: str) -> int | None:
        first, second = getattr(total, name), getattr(more, name)
        return None if first is None and second is None else (first or 0) + (second or 0)

    return Usage(
        input=plus("input"),
        output=plus("output"),
        cache_read=plus("cache_read"),
        cache_write=plus("cache_write"),
        reasoning=plus("reasoning"),
        cost=total.cost if more.cost is None else (total.cost or 0) + more.cost,
    )
