"""`amos doctor --live`: say what the calls will cost, ask, make them, and print the table."""

import asyncio
import sys

from msgspec.structs import replace

from amos_tui.agent.spec import RunResult
from amos_tui.commands.results import Text
from amos_tui.headless import exit_status
from amos_tui.headless.live_check import LiveCheck, Row
from amos_tui.headless.nobody import Nobody
from amos_tui.headless.report import Report
from amos_tui.schema.errors import AmosError, ConfigError
from amos_tui.schema.launch import Launch
from amos_tui.schema.text import displayable
from amos_tui.schema.values import plain
from amos_tui.wiring import new_workbench
from amos_tui.workbench.features.connections import Connections


def check_live(launch: Launch, *, agreed: bool, as_json: bool) -> int:
    try:
        with asyncio.Runner() as runner:
            bench = new_workbench(replace(launch, resume=False, session=None, pins=()), Nobody())
            runner.run(bench.__aenter__())
            try:
                if bench.external_agent:
                    raise ConfigError("A runtime chooses its own model. Name a connector with --connector.")
                runner.run(bench.feature(Connections).learn_window(bench.spec().route.target, load=True))
                check = LiveCheck(bench, bench.spec().route.target)
                _say(check.offer)
                if not (agreed or _agrees()):
                    return exit_status.BAD_USAGE
                rows = runner.run(_rows(check))
            finally:
                runner.run(bench.__aexit__(None, None, None))
    except AmosError as error:
        _say(f"amos: {error}")
        return exit_status.BAD_USAGE
    text, failed = check.report(rows), any(row.verdict == "failed" for row in rows)
    result = RunResult(status="failed" if failed else "done", text=text)
    if as_json:
        (report := Report(as_json=True)).result(Text(text=text, data=list(map(plain, rows))))
        report.done(result, None)
    else:
        print(displayable(text))
    return exit_status.for_status(result.status)


async def _rows(check: LiveCheck) -> list[Row]:
    rows = []
    async for row in check.rows():
        rows.append(row)
        if sys.stderr.isatty():
            _say(f"  {row.check}: {row.verdict}")
    return rows


def _agrees() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        _say("Nothing was sent. Add --yes to agree, since there is no terminal to ask in.")
        return False
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if not (agreed := sys.stdin.readline().strip().lower() in ("y", "yes")):
        _say("Nothing was sent.")
    return agreed


def _say(text: str) -> None:
    print(displayable(text), file=sys.stderr)
