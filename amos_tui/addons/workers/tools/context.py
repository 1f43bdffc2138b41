"""What a worker's tools share. Their results are JSON text, and one that reports an error has failed."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.host import Host, WorkerResult
from amos_tui.agent.schema_check import MismatchError, parse_and_check
from amos_tui.schema.effects import Effect
from amos_tui.schema.errors import AmosError, BadCallError
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.ports import Question
from amos_tui.schema.values import Json
from amos_tui.tools.outside import call_summary
from amos_tui.tools.tool import Action, Tool, ToolContext, ToolResult, tool

A = TypeVar("A", bound=BaseModel)
Invoke = Callable[[Worker, str], Awaitable[WorkerResult]]


@dataclass(frozen=True)
class WorkerToolContext:
    """What a worker's tools can use during one run."""

    host: Host
    worker: Worker
    details: dict[str, Json]  # for the receipt's entry of an action, by call id
    ask: Callable[[Question], bool]  # pauses the run after this step; false if a question is waiting already
    invoke: Invoke

    def note(self, context: ToolContext, **members: object) -> None:
        """Add to this call's action in the receipt."""
        self.details.setdefault(context.call_id, {}).update(members)


Maker = Callable[[WorkerToolContext], Tool]
BUILTIN: dict[str, Maker] = {}


def reports_error(answer: object) -> bool:
    """Whether a result's `error` says something. Many a success has an empty one, and a fraction is a measurement."""
    error = answer.get("error") if isinstance(answer, dict) else None
    return bool(error) and not isinstance(error, float)


def check_arguments(arguments: Json, schema: Json) -> None:
    """Raises BadCallError if a call does not fit its tool's JSON Schema."""
    try:
        parse_and_check(json.dumps(arguments), schema)
    except MismatchError as error:
        raise BadCallError(str(error).replace("The answer", "The call", 1)) from None


def as_result(answer: object, outcome: Outcome | None = None, notice: str = "") -> ToolResult:
    return ToolResult(
        content=json.dumps(answer, ensure_ascii=False, default=str),
        outcome=outcome or Outcome(status="failed" if reports_error(answer) else "succeeded"),
        notice=notice,
    )


def builtin(
    name: str, description: str, arguments: type[A]
) -> Callable[[Callable[[A, WorkerToolContext, ToolContext], Awaitable[Action]]], None]:
    """A decorator that registers a `prepare` function as a built-in worker tool."""

    def declare(prepare: Callable[[A, WorkerToolContext, ToolContext], Awaitable[Action]]) -> None:
        BUILTIN[name] = lambda worker_context: tool(name, description, arguments)(
            lambda given, context: prepare(given, worker_context, context)
        )

    return declare


def private(
    name: str, description: str, arguments: type[A], effect: Effect = "read"
) -> Callable[[Callable[[A, WorkerToolContext], Awaitable[Json]]], None]:
    """A decorator that registers a built-in worker tool which needs no approval.

    It is for a tool that touches only what AMOS keeps for this worker.
    """

    def declare(answer: Callable[[A, WorkerToolContext], Awaitable[Json]]) -> None:
        @builtin(name, description, arguments)
        async def prepare(given: A, worker_context: WorkerToolContext, context: ToolContext) -> Action:
            async def run() -> ToolResult:
                try:
                    result = await answer(given, worker_context)
                except AmosError as error:
                    result = {"error": str(error) or "It failed."}
                return as_result(result, notice=result.pop("notice", ""))

            return Action(summary=call_summary(given.model_dump(exclude_unset=True)), effect=effect, run=run)

    return declare
