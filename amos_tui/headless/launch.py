"""Running one piece of work on a workbench that has no screen."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable

from amos_tui.agent.spec import RunResult
from amos_tui.commands.results import Result
from amos_tui.headless import exit_status
from amos_tui.headless.nobody import Nobody
from amos_tui.headless.report import Report
from amos_tui.schema.errors import AmosError
from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench
from amos_tui.workbench.bench import Workbench

Work = Callable[[Workbench], Awaitable[Result]]
log = logging.getLogger(__name__)


def run_headless(launch: Launch, work: Work, as_json: bool) -> int:
    """Run `work`, reporting as it goes, and return the exit status. It always ends with the `done` line."""
    return asyncio.run(_run(launch, work, Report(as_json)))


async def _run(launch: Launch, work: Work, report: Report) -> int:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    report.on_closed = task.cancel
    session = None
    try:
        bench = new_workbench(launch, Nobody())
        report.mask = bench.secrets.mask
        bench.channel.subscribe(report.follow)
        async with bench:
            try:
                result = report.result(await work(bench))
            finally:
                session = bench.session.id if bench.session.state.seq else None
        status = exit_status.for_status(result.status)
    except AmosError as error:
        result, status = RunResult(status=error.status, reason=str(error)), exit_status.for_error(error)
    except asyncio.CancelledError:
        result, status = RunResult(status="cancelled", reason="Stopped."), exit_status.for_status("cancelled")
    except Exception as error:  # a script still gets its last line, and the traceback is masked
        log.exception("crashed")
        report.crashed(error)
        result = RunResult(status="failed", reason="AMOS hit an internal error. Your session is saved.")
        status = exit_status.for_status("failed")
    report.on_closed = lambda: None
    report.done(result, session)
    return exit_status.for_status("failed") if report.output_lost else status
