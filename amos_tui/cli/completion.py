"""The `amos completion` subcommand: print the script that completes our commands and options in a shell."""

import argparse
from importlib import import_module

import shtab

from amos_tui.cli.main import SUBCOMMANDS
from amos_tui.cli.options import add_launch_options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amos completion",
        epilog='Put this in your shell\'s start-up file: eval "$(amos completion bash)"',
    )
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)
    return parser


def main(argv: list[str]) -> int:
    shell = build_parser().parse_args(argv).shell
    whole = argparse.ArgumentParser(prog="amos")
    add_launch_options(whole)
    commands = whole.add_subparsers()
    for name, (module, does) in SUBCOMMANDS.items():
        build = getattr(import_module(module), "build_parser", None)
        commands.add_parser(name, help=does, parents=[build()] if build else [], add_help=not build)
    print(shtab.complete(whole, shell))
    return 0
