"""The `amos run` subcommand: one headless turn."""

import argparse

from amos_tui.cli.options import add_json_option, add_launch_options, launch_from
from amos_tui.cli.tuning import tune_for


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amos run",
        description="One headless turn: the answer on stdout, progress on stderr, piped stdin attached.",
        epilog="Exit status: 0 done, 1 failed, 2 bad usage or configuration, 3 blocked on an approval or an "
        "answer, 4 a limit was reached, 130 cancelled.",
    )
    parser.add_argument("prompt", metavar="PROMPT", help="what to do, or a /command")
    add_launch_options(parser)
    add_json_option(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    launch = launch_from(parser, arguments, interactive=False)
    tune_for(launch)
    from amos_tui.headless.launch import run_headless
    from amos_tui.headless.turn import one_turn

    return run_headless(launch, lambda bench: one_turn(bench, arguments.prompt), arguments.json)
