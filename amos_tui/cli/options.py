"""The options that every way of launching shares."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from amos_tui.schema.launch import Launch

N = TypeVar("N", int, float)


def _positive(kind: Callable[[str], N]) -> Callable[[str], N]:
    def number(text: str) -> N:
        if not 0 < (parsed := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} must be above zero")
        return parsed

    return number


def _folder(text: str) -> Path:
    if not (path := Path(text).expanduser().resolve()).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return path


def add_launch_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--connector", metavar="NAME", help="a saved connector")
    add("--model", metavar="ID", help="the model")
    add("--base-url", metavar="URL", help="an endpoint for this launch; it gets AMOS_API_KEY, if set")
    add("--api", choices=("chat", "responses", "messages"), help="that endpoint's API (default: chat)")
    add("--context-window", type=_positive(int), metavar="N", help="the model's window, in tokens")
    add("-c", "--continue", dest="resume", action="store_true", help="this folder's latest session")
    add(
        "-r",
        "--resume",
        dest="chosen",
        nargs="?",
        const="",
        metavar="ID",
        help="choose a session, or give one",
    )
    add(
        "--add-dir",
        action="append",
        default=[],
        type=_folder,
        metavar="DIR",
        help="read and edit files there too",
    )
    add("--session", metavar="ID", help="a given session, in the folder where it works")
    add("--attach-here", action="store_true", help="move that session to this folder")
    add("-w", "--worktree", metavar="NAME", help="work in a git worktree and branch of its own")
    add(
        "--mode",
        choices=("plan", "ask", "edit", "auto"),
        help="what runs without asking (default: edit where the sandbox works, else ask; ask in amos run)",
    )
    add("--trust", action="store_true", help="load this project's tools, servers and connectors")
    add(
        "--pin",
        dest="pins",
        action="append",
        default=[],
        metavar="TEXT",
        help="pin a constraint; may be repeated",
    )
    add("--schema", type=Path, metavar="FILE", help="a JSON Schema that the answer must match")
    add("--max-turns", type=_positive(int), metavar="N", help="steps in a run before it wraps up")
    add(
        "--max-time",
        dest="max_seconds",
        type=_positive(float),
        metavar="SECONDS",
        help="a cap on a run's time",
    )
    add("--max-cost", type=_positive(float), metavar="USD", help="a cap on a run's cost")
    add("--runtime-host", type=Path, metavar="FILE.py", help="register an external runtime")
    add("--runtime-resume", metavar="JSON", help="reattach to a runtime's session")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def launch_from(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, *, interactive: bool
) -> Launch:
    """Build a Launch from the parsed options. Exits with a usage error if they conflict."""
    if arguments.api and not arguments.base_url:
        parser.error("--api describes the endpoint of --base-url, so give that too")
    if arguments.connector and arguments.base_url:
        parser.error("give --connector or --base-url, not both")
    if arguments.chosen == "" and not interactive:
        parser.error("--resume needs an ID here; amos run /resume lists the sessions")
    arguments.session = arguments.session or arguments.chosen or None
    if arguments.worktree == "":
        parser.error("--worktree needs a name")
    if arguments.worktree and arguments.session and not arguments.attach_here:
        parser.error("a given session works where it began; add --attach-here to move it to the worktree")
    if arguments.attach_here and not arguments.session:
        parser.error("--attach-here needs --session ID")
    try:
        workspace = Path.cwd()
    except FileNotFoundError:
        parser.error("the current folder no longer exists")
    given = {name: getattr(arguments, name) for name in Launch.__struct_fields__ if name in arguments}
    given |= {"pins": tuple(arguments.pins), "added_folders": tuple(arguments.add_dir)}
    given["prompt"] = ("/resume" if arguments.chosen == "" else given.get("prompt")) if interactive else ""
    return Launch(workspace=workspace, interactive=interactive, **given)
