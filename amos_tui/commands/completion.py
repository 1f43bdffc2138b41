"""Completion of half-typed commands."""

from amos_tui.commands.registry import Command, all_commands, resolve
from amos_tui.commands.results import Option
from amos_tui.schema.errors import AmosError
from amos_tui.workbench.bench import Workbench

COMMON = (
    "model",
    "new",
    "resume",
    "rewind",
    "changes",
    "pin",
    "mode",
    "plan",
    "compact",
    "context",
    "spend",
    "help",
)
LETTERS_TO_ASK = 3  # of its name, after which an add-on that is not set up is offered


def by_use(command: Command) -> int:
    """A key that puts the commands that people use first, in their order."""
    return (
        COMMON.index(command.path[0]) if command.path[0] in COMMON and len(command.path) == 1 else len(COMMON)
    )


def _in_sight(bench: Workbench, families: list[Command], start: str) -> list[Command]:
    """With no letter typed, the common commands and the user's own. Then all but the add-ons that are not set up."""
    if not start:
        built_in = all_commands()
        return sorted(
            (c for c in families if c.path[0] in COMMON or built_in.get(c.path) is not c), key=by_use
        )
    hidden = bench.hidden_commands() if len(start) < LETTERS_TO_ASK else ()
    shown = [c for c in families if c.path[0] not in hidden] or families
    return sorted(shown, key=lambda c: (c.path[0] != start, by_use(c)))


def complete(bench: Workbench, line: str) -> list[Option]:
    """The completions of `line`. Each option's `command` is the whole line, with its last word completed."""
    typed, _, start = line.lstrip().removeprefix("/").rpartition(" ")
    start = start.lower()
    parent: tuple[str, ...] = ()
    values: list[str] = []
    if typed.strip():
        try:
            found, rest = resolve(typed, bench)
            values = list(found.complete(bench)) if found.complete else []
        except AmosError:
            return []  # running it will say what is wrong
        if rest:
            return []
        parent = found.path
    children = [
        c for path, c in all_commands(bench).items() if path[:-1] == parent and path[-1].startswith(start)
    ]
    children = children if parent else _in_sight(bench, children, start)
    options = [Option(label=child.signature, detail=child.summary, command=child.name) for child in children]
    name = "/" + " ".join(parent)
    return options + [Option(label=v, command=f"{name} {v}") for v in values if v.lower().startswith(start)]
