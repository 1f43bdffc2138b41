"""The arguments and entry point of `amos agent`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from amos_tui.cli.options import add_json_option, add_launch_options, launch_from
from amos_tui.cli.tuning import tune_for
from amos_tui.schema.events.workers import WorkerInputs


def _pair(text: str) -> tuple[str, str]:
    name, equals, given = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"write {text} as NAME=VALUE")
    return name.strip(), given


_REPEATABLE: list[tuple[str, Callable[[str], object], str, str]] = [
    ("--input-file", str, "PATH", "a document, image or audio to go with it"),
    ("--param", _pair, "NAME=VALUE", "a parameter"),
    ("--source", _pair, "ID=PATH", "bind a source, for this run"),
    ("--tool", _pair, "NAME=TOOL", "map a name to a tool of yours"),
    ("--approve", str, "ID", "approve a source's reading, or a failing check"),
]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="amos agent", description="Portable workers: .agent files.")
    actions = parser.add_subparsers(dest="action", required=True)
    for name, does in (
        ("check", "show what a worker is and asks for, and every gap; nothing runs"),
        ("run", "run a worker; with -c or --session, answer its question or carry it on"),
    ):
        add = (action := actions.add_parser(name, help=does, description=does)).add_argument
        add("file", metavar="FILE", help="a path, or the name of a worker that /agent lists")
        add("--input", default="", metavar="TEXT", help="the message; - reads it from stdin")
        for option, kind, shape, meaning in _REPEATABLE:
            add(option, action="append", default=[], type=kind, metavar=shape, help=meaning)
        add_launch_options(action)
        add_json_option(action)
    does = "offer workers as the tools of an MCP server, over stdio"
    serve = actions.add_parser("serve-mcp", help=does, description=does)
    serve.add_argument(
        "path", nargs="?", default=".", type=Path, metavar="PATH", help="a file or folder (default: here)"
    )
    add_launch_options(serve)
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    launch = launch_from(parser, arguments, interactive=False)
    tune_for(launch)
    if arguments.action == "serve-mcp":
        if not arguments.path.exists():
            parser.error(f"{arguments.path} does not exist")
        from amos_tui.addons.workers.cli.server import serve

        return serve(launch, arguments.path.resolve())
    from amos_tui.addons.workers.cli import running as workers

    run_inputs = WorkerInputs(
        input=sys.stdin.buffer.read().decode("utf-8-sig", "replace")
        if arguments.input == "-"
        else arguments.input,
        files=tuple(arguments.input_file),
        parameters=dict(arguments.param),
        sources=dict(arguments.source),
        tools=dict(arguments.tool),
        approved=tuple(arguments.approve),
    )
    return (workers.check if arguments.action == "check" else workers.run)(
        launch, arguments.file, run_inputs, arguments.json
    )
