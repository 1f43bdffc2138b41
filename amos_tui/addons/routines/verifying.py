"""Verification of tasks and routines.

A verdict comes from a command, a callback or the user, never from a model or a step's success.
"""

from pathlib import Path
from typing import get_args

from amos_tui.addons.routines.definition import Verifier
from amos_tui.addons.routines.progress import Progress
from amos_tui.addons.routines.shell_text import fill_command
from amos_tui.addons.routines.templates import UnfilledError, Values, fill_prompt
from amos_tui.addons.routines.tool_steps import ToolSteps, can_run_again
from amos_tui.schema.events.routines import Verdict
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.tools.custom.child import Child, CodeFile
from amos_tui.tools.tool import Action, Tool, ToolContext, ToolResult

NOT_YET = 75  # EX_TEMPFAIL
CANNOT_RUN = 126  # from here up, the shell could not run the command or a signal ended it


def callback_of(verifier: Verifier, routine_file: Path) -> tuple[Path, str]:
    """The file and the function name of a verifier's callback."""
    file, _, function = (verifier.callback or "").rpartition(":")
    return routine_file.parent / file, function


class Verifying:
    """Runs a routine's verifiers, and records their verdicts."""

    def __init__(self, progress: Progress, tools: ToolSteps) -> None:
        self._progress, self._tools = progress, tools

    async def require(self, verifier: Verifier, subject: str, values: Values) -> None:
        """Verify `subject`, or raise HaltedError. It is a task's path, or "" for the whole routine."""
        progress, path = self._progress, f"{subject}:verify"
        if progress.step(path).settled:
            return
        verdict: Verdict
        try:
            if verifier.confirm:
                verdict, detail = "waiting", fill_prompt(verifier.confirm, values)
            elif verifier.command:
                verdict, detail = await self._by_command(verifier, path, values)
            else:
                verdict, detail = await self._by_callback(verifier, subject, values)
        except UnfilledError as error:
            verdict, detail = "uncertain", str(error)
        if verdict != "verified":
            raise await progress.wait(path, "verdict", detail, verdict=verdict, doubts=self._doubts(path))
        await progress.move(path, status="completed", verdict=verdict, detail=detail)

    def _doubts(self, path: str) -> tuple[str, ...]:
        """The evidence id of the verifier's call, if its outcome is unknown.

        Like a step, such a command is not repeated until the user asks.
        """
        receipt = self._progress.receipts.get(self._progress.step(path).call)
        unknown = receipt and receipt.outcome.completion == "unknown"
        return (f"e{receipt.evidence}",) if receipt and unknown else ()

    async def _by_command(self, verifier: Verifier, path: str, values: Values) -> tuple[Verdict, str]:
        if not (bash := self._tools.tools.get("bash")):
            return "uncertain", "Its command cannot run, as the bash tool is disabled."
        step = self._progress.step(path)
        receipt, content = self._progress.receipts.get(step.call), ""
        cut_off = receipt and step.status == "in_progress" and not can_run_again(receipt)  # by a restart
        if not receipt or not (cut_off or self._doubts(path)):
            arguments = {"command": fill_command(verifier.command or "", values)}
            receipt, content = await self._tools.call(path, bash, arguments, verifier.timeout)
        outcome, code = receipt.outcome, receipt.outcome.detail.removeprefix("exit ")
        if outcome.ok:
            return "verified", receipt.receipt
        detail = f"{receipt.receipt}. {one_line(content[-200:], 200)}"
        if outcome.completion != "settled" or not code.isdecimal() or int(code) >= CANNOT_RUN:
            return "uncertain", detail.strip()
        return "waiting" if int(code) == NOT_YET else "blocked", detail.strip()

    async def _by_callback(self, verifier: Verifier, subject: str, values: Values) -> tuple[Verdict, str]:
        started = self._progress.started
        file, function = callback_of(verifier, Path(started.path))
        name = subject.rpartition(".")[2]
        given = {
            "routine": started.name,
            "task": name or None,
            "output": values.get(f"result.{name}"),
            "params": _family("param", values),
            "results": _family("result", values),
            "item": values.get("map.item"),
        }
        code = CodeFile(path=file, text=started.callbacks[str(file)], source="routine")
        tool = _callback_tool(code, function, given, verifier.timeout)
        receipt, content = await self._tools.call(f"{subject}:verify", tool, {}, verifier.timeout + 1)
        said, _, reason = content.partition(":")
        for verdict in get_args(Verdict) if receipt.outcome.ok else ():
            if said.strip() == verdict:
                return verdict, one_line(reason, 300) or f"{function} says so."
        problem = f"{function} returned “{one_line(content, 80)}”, which is no verdict."
        return "uncertain", problem if receipt.outcome.ok else one_line(content, 400)


def _family(name: str, values: Values) -> Json:
    return {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{name}.")}


def _callback_tool(file: CodeFile, function: str, given: Json, seconds: float) -> Tool:
    """Wrap a callback as a tool, so that each verdict has a receipt.

    Permission to run the file was given before the first step.
    """

    async def prepare(arguments: Json, context: ToolContext) -> Action:
        async def run() -> ToolResult:
            child = Child(file, context.workspace.root, context.session.secrets.child_environment())
            reply = await child.ask({"job": "call", "function": function, "given": given}, seconds, context)
            if "error" in reply:
                return ToolResult(content=reply["error"], outcome=Outcome(status="failed"))
            return ToolResult(content=reply.get("text", ""))

        return Action(summary=f"{file.path.name}:{function}", effect="read", run=run)

    return Tool(name="verifier", description="", parameters={}, prepare=prepare, source=file.source)
