"""The arguments and entry point of `amos agent`."""

import argparse
import os
import sys
from collections.abc import Callable
from io import StringIO
from pathlib import Path
from shlex import quote

from msgspec.structs import replace

from amos_tui.cli.options import add_json_option, add_launch_options, launch_from
from amos_tui.cli.tuning import tune_for
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.text import well_formed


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


def _add_trigger(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--trigger", type=int, metavar="N", help=meaning)


def _schedule_options() -> argparse.ArgumentParser:
    """The options of `schedule` itself. All its others are passed on to each run."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    _add_trigger(parser, "only the Nth of its schedules")
    for name, choices in (
        ("do", {"install": "install it, in place of any earlier one", "remove": "remove what was installed"}),
        (
            "scheduler",
            {"cron": "a line of your crontab (the usual)", "systemd": "a systemd timer of your own"},
        ),
    ):
        group = parser.add_mutually_exclusive_group()
        for choice, meaning in choices.items():
            group.add_argument(f"--{choice}", dest=name, action="store_const", const=choice, help=meaning)
    return parser


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="amos agent", description="Portable workers: .agent files.")
    actions = parser.add_subparsers(dest="action", required=True)
    does = "write a starter worker, to edit"
    actions.add_parser("new", help=does, description=does).add_argument("file", nargs="?", metavar="FILE")
    for name, does in (
        ("check", "show what a worker is and asks for, and every gap; nothing runs"),
        ("run", "run a worker; with -c or --session, answer its question or carry it on"),
        ("schedule", "print or install the cron line or systemd timer for a worker's schedule"),
    ):
        own = [_schedule_options()] if name == "schedule" else []
        action = actions.add_parser(name, help=does, description=does, parents=own, allow_abbrev=not own)
        add = action.add_argument
        add("file", metavar="FILE", help="a path, or the name of a worker that /agent lists")
        add("--input", default="", metavar="TEXT", help="the message; - reads it from stdin")
        for option, kind, shape, meaning in _REPEATABLE:
            add(option, action="append", default=[], type=kind, metavar=shape, help=meaning)
        add(
            "--env-file",
            type=Path,
            metavar="PATH",
            help="NAME=VALUE lines, such as keys, for the environment",
        )
        if not own:
            _add_trigger(action, "take the message from the prompt of its Nth schedule")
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
    if arguments.action == "new":
        return _new(parser, arguments.file)
    variables = _load_variables(parser, arguments.env_file) if getattr(arguments, "env_file", None) else []
    launch = launch_from(parser, arguments, interactive=False)
    tune_for(launch)
    if arguments.action == "serve-mcp":
        if not arguments.path.exists():
            parser.error(f"{arguments.path} does not exist")
        from amos_tui.addons.workers.cli.server import serve

        return serve(launch, arguments.path.resolve())
    if arguments.input == "-" and arguments.action == "schedule":
        parser.error("a scheduled run has no stdin, so give --input its text")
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
    launch = replace(launch, worker=arguments.file)
    if arguments.action == "schedule":
        from amos_tui.addons.workers.cli.schedule import Request, schedule

        request = Request(
            do=arguments.do or "print",
            scheduler=arguments.scheduler,
            trigger=arguments.trigger,
            options=_schedule_options().parse_known_args(argv[1:])[1],
            variables=variables,
        )
        return schedule(launch, request, run_inputs, arguments.json)
    from amos_tui.addons.workers.cli import running

    if arguments.action == "check":
        return running.check(launch, run_inputs, arguments.json)
    return running.run(launch, run_inputs, arguments.trigger, arguments.json)


def _new(parser: argparse.ArgumentParser, given: str | None) -> int:
    from amos_tui.addons.workers.starter import DEFAULT_NAME, write_starter

    try:
        shown = quote(well_formed(str(write_starter(Path(given or DEFAULT_NAME)))))
    except UsageError as error:
        parser.error(str(error))
    print(f"Wrote {shown}. Edit its systemPrompt, and then try it:")
    print(f"  amos agent check {shown}\n  amos agent run {shown} --source documents=FOLDER --input MESSAGE")
    return 0


def _load_variables(parser: argparse.ArgumentParser, path: Path) -> list[str]:
    """Put a file's variables in the environment, and return their names."""
    from dotenv import dotenv_values

    try:
        lines = StringIO(path.expanduser().read_text(encoding="utf-8-sig"))
        variables = {
            name: value for name, value in dotenv_values(stream=lines, interpolate=False).items() if value
        }
        os.environ.update(variables)
    except (OSError, ValueError) as error:
        parser.error(
            f"cannot read {path}: {error.strerror if isinstance(error, OSError) else 'it is not UTF-8 text'}"
        )
    return list(variables)
