"""Timing the real program on a terminal: from a key until its result shows."""

import contextlib
import os
import sys
import termios
import time

from tests.benchmarks.race.terminal import Terminal
from tests.support.driving import ROOT

PATIENCE = 20


class StampedTerminal(Terminal):
    last_output = 0.0

    def _publish(self, stamp):
        self.last_output = stamp
        super()._publish(stamp)


class Stopwatch:
    """`figures` has, by name, the milliseconds of each step and of the longest stall during it."""

    def __init__(self, terminal, stalls):
        self.terminal, self._stalls, self.figures = terminal, stalls, {}

    def step(self, name, act, text):
        """`act` is keys, or a function. An empty `text` times it until the screen comes to rest."""
        assert not text or text not in self.terminal.text, f"{text!r} is there already:\n{self.terminal.text}"
        shown, began = self.terminal.watch(text), time.monotonic()
        act() if callable(act) else self.terminal.send(act)
        self.note(name, began, shown)

    def note(self, name, began, shown):
        try:
            took = shown.wait(PATIENCE) - began
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.terminal.text}") from None
        self.terminal.settle(PATIENCE, window=0.3)
        took = took if shown.text else self.terminal.last_output - began
        noted = (map(float, line.split()) for line in self._stalls.read_text().splitlines())
        stall = max((seconds for at, seconds in noted if at > began), default=0)
        self.figures[name] = f"{took * 1000:.0f} ({stall * 1000:.0f})"

    def command(self, line, text):
        self.terminal.paste(line)
        self.terminal.settle(PATIENCE)
        self.step(line, "\r", text)

    def press(self, keys):
        self.terminal.send(keys)
        self.terminal.settle(PATIENCE, window=0.35)

    def resize(self, columns, rows):
        termios.tcsetwinsize(self.terminal._fd, (rows, columns))


@contextlib.contextmanager
def resumed(launch, last_words):
    """Its first figure is the opening, from the spawn until `last_words` show."""
    stalls = launch.home / "stalls"
    environment = os.environ | {
        "AMOS_HOME": str(launch.home),
        "PYTHONPATH": str(ROOT),
        "STALLS": str(stalls),
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
    }
    options = ["--base-url", launch.base_url, "--model", launch.model, "--context-window", "2000000"]
    command = [sys.executable, "-m", "tests.benchmarks.watched", "--continue", "--mode", "auto", *options]
    with StampedTerminal(command, environment, launch.workspace) as terminal:
        watch = Stopwatch(terminal, stalls)
        watch.note("open", terminal.spawned, terminal.watch(last_words))
        yield watch


def print_table(columns):
    print(f"| ms (longest stall) | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(figures[name] for figures in columns.values())} |")
