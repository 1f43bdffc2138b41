"""A routine's own tool calls. They are judged, approved and given a receipt like a model's."""

import asyncio
import json
from dataclasses import dataclass
from secrets import token_hex

from msgspec.structs import replace

from amos_tui.addons.routines.definition import Task
from amos_tui.addons.routines.progress import Progress
from amos_tui.addons.routines.shell_text import fill_command
from amos_tui.addons.routines.templates import Values, braces_in, fill_data, look_up
from amos_tui.addons.routines.values import ToolList, as_structure, as_value
from amos_tui.agent.dispatch import Dispatcher
from amos_tui.agent.loop_policy import LoopPolicy
from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.masking.secrets import MASK
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.evidence import MAX_RECORD_BYTES
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.outcomes import BAD_CALL, Outcome
from amos_tui.schema.text import one_line, well_formed
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.session.opening import sub_run
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, compact_schema, tool
from amos_tui.tools.toolbox import Toolbox

_LISTING_TOOLS = ("glob", "grep", "list_directory")


@tool("demo_submit", "Pretends to submit an order, and changes nothing.", Arguments)
async def demo_submit(arguments: Arguments, context: ToolContext) -> Action:
    async def run() -> ToolResult:
        return ToolResult(content='{"status": "accepted"}', outcome=Outcome(detail="accepted"))

    return Action(summary="a pretend order", effect="write", run=run)


@dataclass
class Called(Hooks):
    """A hook that captures the receipt and output of one call."""

    receipt: ToolFinished | None = None
    content: str = ""

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        self.receipt, self.content = finished, content.decode(errors="replace")


class ToolSteps:
    """Runs a routine's tool steps through the dispatcher, each with a timeout."""

    def __init__(self, progress: Progress, spec: RunSpec) -> None:
        self._progress = progress
        # Drop loop detection: it is for models, and a routine's loops are intended.
        self._spec = replace(spec, hooks=[hooks for hooks in spec.hooks if not isinstance(hooks, LoopPolicy)])
        self._budget = spec.budget(sub_run(progress.session, ""))  # no result goes into the chat's window
        self.tools = {demo_submit.name: demo_submit} | spec.toolbox.tools

    async def call(
        self, path: str, chosen: Tool, arguments: Json, seconds: float
    ) -> tuple[ToolFinished, str]:
        if (chosen.name, chosen.source) == ("bash", "built-in"):
            arguments = {"timeout": max(1, round(seconds * 1000))} | arguments
        else:
            chosen = _with_deadline(chosen, seconds)
        call = ToolCall(id=f"routine_{token_hex(8)}", name=chosen.name, arguments=json.dumps(arguments))
        await self._progress.move(path, status="in_progress", call=call.id)
        called = Called()
        spec = replace(self._spec, toolbox=Toolbox([_for_data(chosen)]), hooks=[called, *self._spec.hooks])
        blocked: dict[str, str] = {}
        await Dispatcher(self._progress.session, spec, self._budget, blocked).run([call])
        assert called.receipt
        if called.receipt.outcome.status == "denied" and any(
            blocked.values()
        ):  # its text is meant for a model
            return called.receipt, " ".join(blocked.values())
        return called.receipt, called.content

    async def run(self, task: Task, path: str, values: Values) -> tuple[str | None, Json]:
        """Run a tool step, and return its output and the fields for the step's record.

        A tool that was allowed to fail may have no output: its error is no data. A call that already has a
        result is never made again.
        """
        progress = self._progress
        step = progress.step(path)
        if step.confirmed:
            return await progress.read(step.output) if step.output else "", {"detail": step.detail}
        receipt = progress.receipts.get(step.call)
        if receipt and not can_run_again(receipt):
            content = await progress.read(receipt.evidence) if receipt.evidence else receipt.text
        else:
            assert task.tool
            chosen = self.tools[task.tool]
            arguments = _arguments(task, chosen, values)
            receipt, content = await self.call(path, chosen, arguments, task.timeout)
        outcome, gist = receipt.outcome, f"{receipt.receipt}. {one_line(content[-300:], 300)}".strip()
        if outcome.completion == "unknown":
            problem = f"{receipt.receipt}. It may have taken effect."
            raise await progress.wait(path, "outcome", problem, doubts=(f"e{receipt.evidence}",))
        if (
            outcome.status == "denied"
            and content.startswith("Nothing ran")
            and (mask := MASK.search(content))
        ):
            raise await progress.fail(
                path,
                f"Nothing ran, since its data holds a secret, which steps see only as {mask[0]}. "
                "Do that work in one command, so that the secret does not pass between steps.",
            )
        if outcome.status == "denied":
            raise await progress.wait(path, "approval", gist)
        if not outcome.ok and (not task.allow_failure or outcome.detail == BAD_CALL):
            raise await progress.fail(path, gist)
        facts = {"tolerated": not outcome.ok, "detail": outcome.detail}
        if receipt.data:
            return await progress.read(receipt.data), facts | {"output": receipt.data}
        if not outcome.ok:
            return None, facts | {"detail": gist}
        return content, facts | {"output": receipt.evidence}

    def as_read(self, task: Task, output: str) -> str:
        """A task's output as later steps read it. Unless it is a file's text, its last line breaks go."""
        chosen = self.tools.get(task.tool or "")
        name = chosen.name if chosen and chosen.source == "built-in" else ""
        if name in _LISTING_TOOLS:
            return ToolList(output)
        return output if name == "read_file" else output.rstrip("\r\n")


def can_run_again(receipt: ToolFinished) -> bool:
    outcome = receipt.outcome
    return outcome.completion == "not_started" or (outcome.status == "cancelled" and receipt.effect == "read")


def _arguments(task: Task, chosen: Tool, values: Values) -> Json:
    arguments: Json = fill_data(task.args, values)
    for name, schema in compact_schema(chosen.schema.parameters).get("properties", {}).items():
        wanted = schema.get("type") if name in task.args and isinstance(schema, dict) else None
        if wanted in ("integer", "number", "boolean"):
            arguments[name] = as_value(arguments[name])  # a template can only be written as text
        elif wanted in ("array", "object"):
            arguments[name] = as_structure(_whole_list(task.args[name], values, arguments[name]))
    if task.tool == "bash" and isinstance(command := task.args.get("command"), str):
        arguments["command"] = fill_command(command, values)
    if well_formed(text := json.dumps(arguments, ensure_ascii=False)) != text:
        raise AmosError(
            f"Nothing ran, since its data is not UTF-8, and {chosen.name} would garble it. bash can take it."
        )
    return arguments


def _whole_list(written: object, values: Values, filled: object) -> object:
    """The tool's list that an argument names, if that is all that it holds. Otherwise `filled`."""
    named = (look_up(found["name"], values) for found in braces_in(written) if found[0] == written)
    return next((value for value in named if isinstance(value, ToolList)), filled)


def _for_data(chosen: Tool) -> Tool:
    """Wrap a tool so that it gives its whole value, which is committed with its receipt."""

    async def prepare(arguments: Json, context: ToolContext) -> Action:
        action = await chosen.prepare(arguments, replace(context, for_data=True))

        async def run() -> ToolResult:
            result = await action.run()
            data = result.data.encode(errors="replace") if isinstance(result.data, str) else result.data
            if len(data or b"") < MAX_RECORD_BYTES:
                return replace(result, keeps_data=True)
            detail = f"its output is over {MAX_RECORD_BYTES >> 20} MiB, and would be cut"
            return replace(result, outcome=replace(result.outcome, status="failed", detail=detail))

        return replace(action, run=run)

    return replace(chosen, prepare=prepare)


def _with_deadline(chosen: Tool, seconds: float) -> Tool:
    """Wrap a tool with a timeout, which starts once the call is approved."""

    async def prepare(arguments: Json, context: ToolContext) -> Action:
        action = await chosen.prepare(arguments, context)

        async def run() -> ToolResult:
            try:
                async with asyncio.timeout(seconds):
                    return await action.run()
            except TimeoutError:
                outcome = Outcome(
                    status="timed_out",
                    completion="settled" if action.effect == "read" else "unknown",
                    detail=f"stopped after {seconds:g} s",
                )
                return replace(
                    action.partial() if action.partial else ToolResult(content=""), outcome=outcome
                )

        return replace(action, run=run)

    return replace(chosen, prepare=prepare)
