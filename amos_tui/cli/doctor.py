"""The `amos doctor` subcommand: check the set-up, and print the findings."""

import argparse
import asyncio

from amos_tui.cli.options import add_json_option, add_launch_options, launch_from
from amos_tui.schema.text import displayable, plural, well_formed
from amos_tui.schema.values import plain

_MARKS = {"ok": "✓", "warning": "!", "failed": "✗"}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amos doctor",
        description="Check the configuration, keys, store and terminal. It prints no key. Only --live calls a model.",
        epilog="Exit status: 0 if nothing failed, 1 if only the store or a live call did, and otherwise 2.",
    )
    parser.add_argument(
        "--live", action="store_true", help="try the model with a few small calls, after showing their cost"
    )
    parser.add_argument("--yes", action="store_true", help="with --live, do not ask first")
    add_launch_options(parser)
    add_json_option(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    launch = launch_from(parser, arguments, interactive=False)
    if arguments.live:
        from amos_tui.cli.doctor_live import check_live

        return check_live(launch, agreed=arguments.yes, as_json=arguments.json)
    from amos_tui.agent.spec import RunResult
    from amos_tui.commands.results import Text
    from amos_tui.headless import exit_status
    from amos_tui.headless.checkup import examine
    from amos_tui.headless.report import Report

    findings = asyncio.run(examine(launch))
    failed = [finding for finding in findings if finding.verdict == "failed"]
    warned = sum(finding.verdict == "warning" for finding in findings)
    summary = f"{plural(len(failed), 'problem')}, {plural(warned, 'warning')}."
    if arguments.json:
        report = Report(as_json=True)
        report.result(Text(text=summary, data=[plain(finding) for finding in findings]))
        report.done(RunResult(status="failed" if failed else "done", text=summary), None)
    else:
        for finding in findings:
            print(f"{_MARKS[finding.verdict]} {finding.topic:9} {displayable(well_formed(finding.text))}")
        print(f"\n{summary}")
    if any(finding.topic != "store" for finding in failed):
        return exit_status.BAD_USAGE
    return exit_status.for_status("failed" if failed else "done")
