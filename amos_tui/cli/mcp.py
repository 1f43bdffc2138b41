"""The `amos mcp` subcommand, which takes the argument forms of Claude Code and Codex."""

import argparse
import re
import shlex
import sys

from amos_tui.cli.options import add_json_option
from amos_tui.config.folders import find_folders
from amos_tui.config.sections.mcp import McpServers
from amos_tui.config.settings import Key, Settings
from amos_tui.headless.exit_status import for_error
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.text import well_formed
from amos_tui.schema.values import Json

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_HEADER = re.compile(r"([\w-]+): *(?!//)([ -~]+)", re.ASCII)
_HTTP = ("http://", "https://")
_ADD_USAGE = """amos mcp add [-e KEY=VALUE] NAME -- COMMAND [ARGUMENT ...]
       amos mcp add [--transport http|sse] [-H 'NAME: VALUE'] NAME [--url] URL"""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="amos mcp", description="Manage the MCP servers.")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    actions.add_parser("add", help="save a server in your settings")
    remove = actions.add_parser("remove", help="take a server out of your settings")
    remove.add_argument("name", metavar="NAME")
    _add_scope(remove)
    for action, does in (
        ("list", "connect to each server, and show its status"),
        ("login", "log in to a server, in the browser"),
        ("logout", "forget the login to a server"),
    ):
        command = actions.add_parser(action, help=does)
        if action != "list":
            command.add_argument("name", metavar="NAME")
        command.add_argument("--trust", action="store_true", help="load this project's servers too")
        add_json_option(command)
    return parser


def main(argv: list[str]) -> int:
    try:
        if argv[:1] == ["add"]:
            return _add(argv[1:])
        arguments = build_parser().parse_args(argv or ["--help"])
        return _remove(arguments.name) if arguments.action == "remove" else _as_command(arguments)
    except AmosError as error:
        print(f"amos mcp: {error}", file=sys.stderr)
        return for_error(error)


def _add_scope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--scope", choices=("user",), help="a project's servers go in its .mcp.json")


def _add_parser() -> argparse.ArgumentParser:
    """A parser of its own, since argparse cannot mix options among the words of a subcommand."""
    parser = argparse.ArgumentParser(prog="amos mcp add", usage=_ADD_USAGE)
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("-e", "--env", action="append", default=[], metavar="KEY=VALUE", help="a variable for the command")
    add("-t", "--transport", choices=("stdio", "http", "sse"), help="default: http for a URL, or else stdio")
    add("--url", help="the address of a server that speaks over HTTP")
    add("-H", "--header", action="append", default=[], metavar="'NAME: VALUE'", help="a header to send to it")
    add("--bearer-token-env-var", metavar="VARIABLE", help="the variable that holds its token")
    _add_scope(parser)
    return parser


def _add(argv: list[str]) -> int:
    if any(well_formed(word) != word for word in argv):
        raise UsageError("The arguments must be UTF-8 text.")
    cut = argv.index("--") if "--" in argv else len(argv)
    arguments = _add_parser().parse_intermixed_args(argv[:cut])
    words: list[str] = []
    for word in arguments.words:  # Claude Code's -e and -H take several values
        if arguments.env and len(words) < 2 and _ASSIGNMENT.fullmatch(word):
            arguments.env.append(word)
        elif arguments.header and _HEADER.fullmatch(word):
            arguments.header.append(word)
        else:
            words.append(word)
    name, *target = [*words, *argv[cut + 1 :]] or [""]
    target += [arguments.url] if arguments.url else []
    if not target or (cut < len(argv) and len(words) > 1):
        raise UsageError(f"Give a name, and then a command or a URL.\nusage: {_ADD_USAGE}")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError("A server's name takes letters, digits, dots, hyphens and underscores.")
    is_remote = arguments.url or arguments.transport in ("http", "sse") or target[0].startswith(_HTTP)
    entry = _remote(target, arguments) if is_remote else _local(target, arguments)
    settings = Settings(find_folders().config_file)
    if name in (settings.own(McpServers.KEY) or {}):
        raise UsageError(f"There is a server {name} already. To replace it, first: amos mcp remove {name}")
    settings.save({_key(name): entry})
    print(f"Added the MCP server {name} to {settings.path}.")
    if is_remote and "headers" not in entry:
        print(f"If it needs a login: amos mcp login {name}")
    return 0


def _local(target: list[str], arguments: argparse.Namespace) -> Json:
    if arguments.header or arguments.bearer_token_env_var:
        raise UsageError("Headers and tokens are for a server with a URL. Give a command -e KEY=VALUE.")
    env = _pairs(arguments.env, _ASSIGNMENT, "-e takes KEY=VALUE.")
    entry = {"command": target[0], "args": target[1:], "env": env}
    return {key: setting for key, setting in entry.items() if setting}


def _remote(target: list[str], arguments: argparse.Namespace) -> Json:
    if len(target) > 1 or arguments.transport == "stdio":
        raise UsageError("Give either a command or one URL.")
    if not target[0].startswith((*_HTTP, "${")):
        raise UsageError("The URL must start with http:// or https://.")
    if arguments.env:
        raise UsageError("-e is for a server with a command. Give a URL -H 'NAME: VALUE'.")
    headers = _pairs(arguments.header, _HEADER, "-H takes 'NAME: VALUE', in ASCII.")
    if variable := arguments.bearer_token_env_var:
        from amos_tui.config.keys import checked_variable

        headers["Authorization"] = f"Bearer ${{{checked_variable(variable)}}}"
    entry = {"url": target[0], "type": "sse" * (arguments.transport == "sse"), "headers": headers}
    return {key: setting for key, setting in entry.items() if setting}


def _pairs(words: list[str], form: re.Pattern[str], advice: str) -> dict[str, str]:
    """Names and their values. The error leaves a bad word out, since it may be a key."""
    pairs = {}
    for word in words:
        if not (found := form.fullmatch(word)):
            raise UsageError(advice)
        pairs[found[1]] = found[2]
    return pairs


def _key(name: str) -> Key:
    return (McpServers.KEY, name)


def _remove(name: str) -> int:
    settings = Settings(find_folders().config_file)
    if name not in (settings.own(McpServers.KEY) or {}):
        raise UsageError(f"There is no MCP server {name} in {settings.path}.")
    settings.save({_key(name): None})
    print(f"Removed the MCP server {name} from {settings.path}.")
    return 0


def _as_command(arguments: argparse.Namespace) -> int:
    """Run the slash command of the same name, which knows the project's servers and its trust."""
    from pathlib import Path

    from amos_tui.commands.registry import execute
    from amos_tui.headless.launch import run_headless
    from amos_tui.schema.launch import Launch

    line = f"/mcp {arguments.action} {shlex.quote(arguments.name) if 'name' in arguments else ''}"
    launch = Launch(workspace=Path.cwd(), trust=arguments.trust)
    return run_headless(launch, lambda bench: execute(bench, line), arguments.json)
