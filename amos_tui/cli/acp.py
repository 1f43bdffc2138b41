"""The `amos acp` subcommand: AMOS as an editor's agent."""

import argparse
import os
import stat

from msgspec.structs import replace

from amos_tui.cli.options import add_launch_options, launch_from
from amos_tui.cli.tuning import tune_for


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amos acp",
        description="Serve the Agent Client Protocol on stdin and stdout. An editor starts this command, "
        "and the options hold for every session that it opens.",
    )
    add_launch_options(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    launch = launch_from(parser, parser.parse_args(argv), interactive=True)
    if launch.resume or launch.session or launch.runtime_resume:
        parser.error("the editor chooses the session, so leave out -c, --session and --runtime-resume")
    if not all(stat.S_ISFIFO(mode := os.fstat(fd).st_mode) or stat.S_ISSOCK(mode) for fd in (0, 1)):
        parser.error("an editor starts this command, with pipes as stdin and stdout; see docs/editors.md")
    tune_for(launch)
    from amos_tui.acp.serving import serve

    serve(replace(launch, in_editor=True))
    return 0
