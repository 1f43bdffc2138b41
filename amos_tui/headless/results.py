"""A command's result as plain text, and as JSON data."""

from rich.cells import cell_len

from amos_tui.agent.spec import RunResult
from amos_tui.commands.results import Choice, Intent, Result, Several, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import displayable


def without_screen(result: Result) -> Text | Table | Several | RunResult:
    """Convert a result to a form that can be printed. Raises UsageError if it needs the screen."""
    if isinstance(result, Intent):
        if result.headless is None:
            raise UsageError("That command needs the screen. Run it inside amos.")
        return without_screen(result.headless)
    if isinstance(result, Choice):
        rows = [
            ("*" * option.current, option.label, option.detail, option.command) for option in result.options
        ]
        data = [
            {"name": o.label, "detail": o.detail, "current": o.current, "command": o.command}
            for o in result.options
        ]
        return Table(title=result.title, columns=("",) * 4, rows=rows, note=result.note, data=data)
    return result


def as_data(result: Result) -> object:
    match plain := without_screen(result):
        case Several():
            return [as_data(part) for part in plain.parts]
        case Table() if plain.data is None:
            return [dict(zip(plain.columns, row, strict=True)) for row in plain.rows]
        case Table() | Text() if plain.data is not None:
            return plain.data
        case _:
            return as_text(plain)


def as_text(result: Result) -> str:
    match plain := without_screen(result):
        case Several():
            return "\n\n".join(map(as_text, plain.parts))
        case Table():
            return _table(plain)
        case _:
            return plain.text


def _table(table: Table) -> str:
    if not table.rows:
        return table.note
    rows = [table.columns] * any(table.columns) + list(table.rows)
    cells = [[displayable(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]
    return "\n".join(filter(None, [table.title, *lines, table.note]))
