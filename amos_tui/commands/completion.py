"""Completion of half-typed commands."""

from amos_tui.commands.registry import all_commands, resolve
from amos_tui.commands.results import Option
from amos_tui.schema.errors import AmosError
from amos_tui.workbench.bench import Workbench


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
    options = [Option(label=child.signature, detail=child.summary, command=child.name) for child in children]
    name = "/" + " ".join(parent)
    return options + [Option(label=v, command=f"{name} {v}") for v in values if v.lower().startswith(start)]
