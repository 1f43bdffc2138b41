"""The user's own tests of a run: a command, and Python callbacks."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from secrets import token_hex

from amos_tui.agent.recorder import ActionRecorder
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.live import Activity
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.tools.shell.jobs import exit_outcome
from amos_tui.tools.shell.process import ShellProcess
from amos_tui.tools.tool import Action, ToolResult
from amos_tui.tools.user_code import describe_failure

CHECK_TOOL = "check"  # names its receipts
CANNOT_RUN = (126, 127)  # the shell's statuses for a command that it cannot start


class CheckerError(AmosError):
    """The check itself is broken, so it says nothing about the work."""


class RunView(Value):
    """What a callback is given."""

    workspace: Path
    session: str
    step: int
    answer: str  # empty for `progress`


Callback = Callable[[RunView], object]


async def run_check(session: Session, command: str, folder: Path, seconds: float, limit: int) -> ToolFinished:
    """Run the completion check's command, with a receipt and evidence as for a tool.

    The user wrote it, so it needs no approval.
    """
    intent = ToolStarted(
        call_id=f"check_{token_hex(6)}",
        tool=CHECK_TOOL,
        summary=one_line(command, 200),
        effect="unknown",
        approval="the setting loop.check",
    )
    process = ShellProcess(command, folder)

    def result(outcome: Outcome) -> ToolResult:
        output, cut = process.output()
        return ToolResult(content=output, outcome=outcome, cut=cut)

    async def run() -> ToolResult:
        await process.start(session.secrets.child_environment())
        try:
            exited = await process.wait(seconds)
        finally:
            await to_completion(process.stop())
        late = Outcome(status="timed_out", completion="unknown", detail=f"killed after {seconds:g} s")
        return result(exit_outcome(process.exit_code) if exited else late)

    session.channel.publish(Activity(label="running the completion check"))
    action = Action(
        summary=intent.summary,
        effect=intent.effect,
        run=run,
        was_idle=process.idle_times.was_idle,
        partial=lambda: result(Outcome()),
    )
    receipt = await ActionRecorder(session, intent, command).perform(action, limit)
    if receipt.event.outcome.status == "timed_out":
        raise CheckerError(f"The completion check took over {seconds:g} s. Raise loop.check_timeout_ms.")
    if process.exit_code is None:
        raise CheckerError(
            f"The completion check cannot start: {receipt.captured.body.decode(errors='replace')}."
        )
    if process.exit_code in CANNOT_RUN:
        raise CheckerError(
            f"The shell cannot run the completion check (exit {process.exit_code}). Correct loop.check."
        )
    return receipt.event


async def call_back(callback: Callback, view: RunView, seconds: float) -> object:
    """Call one of the user's callbacks with a timeout.

    A plain function runs in a thread that, if it hangs, holds up neither the screen nor the exit.
    """
    name, done = getattr(callback, "__name__", "callback"), Future[object]()

    def work() -> None:
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(callback(view))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's code; it is reported below
                done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        async with asyncio.timeout(seconds) as deadline:
            result = await asyncio.wrap_future(done)
            return await result if inspect.isawaitable(result) else result
    except (Exception, SystemExit) as error:
        if deadline.expired():
            raise CheckerError(f"{name} took over {seconds:g} s. Raise loop.callback_timeout_ms.") from None
        source = Path(callback.__code__.co_filename) if inspect.isfunction(callback) else Path(name)
        raise CheckerError(f"{name} failed: {describe_failure(source, error)}") from error
