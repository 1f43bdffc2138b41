"""The `amos tour` subcommand: a guided run on a scripted model."""

import argparse
import sys


def build_parser() -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog="amos tour",
        description="A guided run in a scratch folder, on a scripted model: no key, no network, and nothing of "
        "yours is changed. Without a terminal, it plays itself.",
    )


def main(argv: list[str]) -> int:
    build_parser().parse_args(argv)
    from amos_tui.workbench.tour.stage import scratch

    with scratch(interactive=sys.stdin.isatty() and sys.stdout.isatty()) as launch:
        if launch.interactive:
            from amos_tui.cli.screen import open_screen
            from amos_tui.ui.tour import TourApp

            return open_screen(launch, TourApp(launch))
        from amos_tui.headless.launch import run_headless
        from amos_tui.headless.tour import play

        return run_headless(launch, play, as_json=False)
