"""The `amos` command."""

import argparse
import gc
import importlib
import sys

from amos_tui import __version__
from amos_tui.cli.encoding import restart_in_utf8
from amos_tui.cli.options import add_launch_options, launch_from

# Each subcommand's module, which has a function `main(argv) -> int`, and what it does.
SUBCOMMANDS = {
    "run": ("amos_tui.cli.run", "one headless turn, or a slash command"),
    "completion": ("amos_tui.cli.completion", "print a shell's completion script"),
    "tour": ("amos_tui.cli.tour", "a guided run, with no key or network"),
    "acp": ("amos_tui.cli.acp", "be the agent of an editor, such as Zed"),
    "agent": ("amos_tui.addons.workers.cli.main", "write, check, run or schedule a portable .agent worker"),
    "mcp": ("amos_tui.cli.mcp", "add, list, remove or log in to MCP servers"),
    "doctor": ("amos_tui.cli.doctor", "check the configuration, keys, store and terminal"),
}
_ELSEWHERE = {  # other agents' options
    "--output-format": "--json",
    "--permission-mode": "--mode",
    "--allowedTools": "/tool allowlist add",
    "--dangerously-skip-permissions": "--mode auto",
    "--full-auto": "--mode edit",
    "--yolo": "--mode auto",
}


def main() -> None:
    restart_in_utf8()
    argv = sys.argv[1:]
    gc.set_threshold(300_000, 10, 10)  # imports make many objects and little garbage
    try:
        if argv and argv[0] in SUBCOMMANDS:
            sys.exit(importlib.import_module(SUBCOMMANDS[argv[0]][0]).main(argv[1:]))
        if foreign := next((word for word in argv if word.partition("=")[0] in _ELSEWHERE), ""):
            build_parser().error(f"in place of {foreign}, use {_ELSEWHERE[foreign.partition('=')[0]]}")
        if argv[:1] == ["exec"]:
            argv[0] = "-p"
        if prints := {"-p", "--print"}.intersection(argv):
            sys.exit(
                importlib.import_module(SUBCOMMANDS["run"][0]).main([w for w in argv if w not in prints])
            )
        sys.exit(_workbench(argv))
    except KeyboardInterrupt:
        from amos_tui.headless.exit_status import for_status

        sys.exit(for_status("cancelled"))
    finally:
        gc.freeze()  # or the exit would take 30 ms more, to collect it all


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amos",
        usage="amos [OPTIONS] [PROMPT]\n       amos COMMAND ...",
        description="A glass-box AI agent workbench. Without a command, it opens in this folder.",
        epilog="commands:\n" + "\n".join(f"  {name:12}{does}" for name, (_, does) in SUBCOMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"amos {__version__}")
    parser.add_argument(
        "prompt", nargs="?", default="", metavar="PROMPT", help="the first prompt, or a /command"
    )
    parser.add_argument("-p", "--print", action="store_true", help="the same as amos run")
    add_launch_options(parser)
    return parser


def _workbench(argv: list[str]) -> int:
    parser = build_parser()
    launch = launch_from(parser, parser.parse_args(argv), interactive=True)
    if launch.prompt.isalpha():
        import difflib

        if close := difflib.get_close_matches(launch.prompt, [*SUBCOMMANDS, "help", "resume"], 1, 0.8):
            parser.error(
                f"{launch.prompt} is no command. Did you mean amos {'--' * (close[0] not in SUBCOMMANDS)}{close[0]}?"
            )
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        parser.error("the workbench needs a terminal; in a script, use: amos run PROMPT")
    from amos_tui.cli.screen import open_screen

    return open_screen(launch)
