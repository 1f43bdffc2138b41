"""A sheet's rows as a table, however it was laid out."""

import csv
import io
from collections import Counter
from collections.abc import Iterable

from amos_tui.schema.values import Value

_SAMPLE_ROWS = 200


class Table(Value):
    titles: list[list[str]]  # what stands above the header
    columns: list[str]
    rows: dict[int, list[str]]  # by their numbers in the sheet, without the empty ones
    left: int = 0  # empty columns before the first


def as_table(sheet: list[list[str]]) -> Table | None:
    """Find the header and rows of a sheet. None for an empty sheet.

    The header is the first row that is mostly filled, and as wide as most rows.
    """
    rows = {number: row for number, cells in enumerate(sheet, 1) if (row := _trimmed(cells))}
    if not rows:
        return None
    left = min(next(n for n, cell in enumerate(row) if cell) for row in rows.values())
    rows = {number: row[left:] for number, row in rows.items()}
    sample = list(rows.items())[:_SAMPLE_ROWS]
    widths = Counter(len(row) for _, row in sample if len(row) > 1)
    usual = max(widths, key=lambda width: (widths[width], width), default=1)
    full = (number for number, row in sample if len(row) >= usual and 2 * sum(map(bool, row)) >= usual)
    header = next(full, sample[0][0])
    columns = rows[header]
    return Table(
        titles=[row for number, row in sample if number < header],
        columns=columns,
        rows={n: row + [""] * (len(columns) - len(row)) for n, row in rows.items() if n > header},
        left=left,
    )


def csv_line(cells: Iterable[str]) -> str:
    csv.writer(written := io.StringIO(), lineterminator="\n").writerow(cells)
    return written.getvalue()


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""


def _trimmed(cells: list[str]) -> list[str]:
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row
