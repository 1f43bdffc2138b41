"""Filtering, grouping, totalling and sorting a table's rows. A cell with two meanings is refused, never guessed at."""

import operator
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, Literal

from pydantic import Field

from amos_tui.addons.workers.format.javascript import as_text
from amos_tui.addons.workers.sources.cells import PLAIN_NUMBER, Mark, Ordered, folded, notation_of
from amos_tui.addons.workers.sources.tables import Table
from amos_tui.schema.errors import ToolError
from amos_tui.tools.tool import Arguments

Rows = dict[int, list[str]]  # by their numbers in the sheet
_ORDERS = {"gt": operator.gt, "lt": operator.lt, "gte": operator.ge, "lte": operator.le}


class Filter(Arguments):
    column: str
    op: Literal["eq", "ne", "contains", "gt", "lt", "gte", "lte"]
    value: str | float


class Total(Arguments):
    op: Literal["count", "sum", "avg", "min", "max"]
    column: str = ""


class TableQuery(Arguments):
    where: list[Filter] = Field([], description="All must hold")
    group_by: list[str] = Field([])
    totals: list[Total] = Field([])
    columns: list[str] = Field([], description="Of rows; all if empty")
    sort: str = Field("", description="A column, or a total such as sum(amount)")
    descending: bool = False
    decimal_mark: Mark | None = None


class Columns:
    """A table's columns by name, and how each writes its numbers."""

    def __init__(self, table: Table, mark: Mark | None = None) -> None:
        self._table = table
        self._notation = cache(lambda column: notation_of({row[column] for row in table.rows.values()}, mark))
        self.value = cache(self._value)

    def index(self, name: str) -> int:
        names, wanted = [folded(each) for each in self._table.columns], folded(name.strip())
        if wanted not in names:
            raise ToolError(f"There is no column {name}. Give one of: {', '.join(self._table.columns)}.")
        if names.count(wanted) > 1:
            raise ToolError(f"Several columns are called {name}. Rename one, and try again.")
        return names.index(wanted)

    def _value(self, column: int, cell: str) -> Ordered | None:
        return self._notation(column).read(cell)

    def matching(self, rows: Rows, wanted: Filter) -> Rows:
        column, text = self.index(wanted.column), as_text(wanted.value).strip()
        right = ("number", Decimal(text)) if PLAIN_NUMBER.fullmatch(text) else self.value(column, text)

        def matches(number: int, cell: str) -> bool:
            if wanted.op == "contains":
                return folded(text) in folded(cell)
            left = self.value(column, cell)
            # A plain number stands for that many of the column's unit.
            comparable = left and right and right[0] in (left[0], left[0].split()[0])
            if wanted.op in ("eq", "ne"):
                same = left[1] == right[1] if left and right and comparable else folded(cell) == folded(text)
                return same == (wanted.op == "eq")
            if cell and not comparable:  # 01/02/2024 and 1,234 have more than one meaning
                raise _unusable(number, cell, f"compared with {text!r}")
            return bool(left and right and _ORDERS[wanted.op](left[1], right[1]))

        if wanted.op in _ORDERS and right and right[0] == "number":
            self.values(rows, column, f"compared with {text!r}")  # they must share one unit
        return {number: row for number, row in rows.items() if matches(number, row[column])}

    def values(self, rows: Rows, column: int, use: str) -> dict[int, Ordered]:
        """The values of a column's filled cells, which must be numbers of one unit, or else dates."""
        found: dict[int, Ordered] = {}
        for number, row in rows.items():
            if cell := row[column]:
                value = self.value(column, cell)
                if not value or value[0] != next(iter(found.values()), value)[0]:
                    raise _unusable(number, cell, use)
                found[number] = value
        return found


def run_query(table: Table, query: TableQuery) -> tuple[int, list[str], list[list[str]]]:
    """How many rows match, and the header and rows of the result."""
    columns, rows = Columns(table, query.decimal_mark), table.rows
    for wanted in query.where:
        rows = columns.matching(rows, wanted)
    if query.group_by or query.totals:
        result = _totalled(table, columns, rows, query)
        ordered = _sorted(
            Columns(result, "." if query.sort.endswith(")") else query.decimal_mark), result.rows, query
        )
        return len(rows), result.columns, list(ordered.values())
    widest = max([len(table.columns), *map(len, rows.values())])
    picked = [columns.index(name) for name in query.columns] or range(widest)

    def pick(row: list[str]) -> list[str]:
        return [row[at] if at < len(row) else "" for at in picked]

    listed = [[str(number), *pick(row)] for number, row in _sorted(columns, rows, query).items()]
    return len(rows), ["(row)", *pick(table.columns)], listed


def _totalled(table: Table, columns: Columns, rows: Rows, query: TableQuery) -> Table:
    by, totals = list(map(columns.index, query.group_by)), query.totals or [Total(op="count")]
    groups: dict[tuple[str, ...], Rows] = {} if by else {(): {}}
    for number, row in rows.items():  # letter case does not part a group, as it does not fail a filter
        groups.setdefault(tuple(folded(row[at]) for at in by), {})[number] = row
    lines = [
        [*(next(iter(group.values()))[at] for at in by), *(_total(columns, group, total) for total in totals)]
        for group in groups.values()
    ]
    names = [
        *(table.columns[at] for at in by),
        *(f"{t.op}({t.column})" if t.column else t.op for t in totals),
    ]
    return Table(titles=[], columns=names, rows=dict(enumerate(lines, 1)))


def _total(columns: Columns, rows: Rows, total: Total) -> str:
    if total.op == "count" and total.column in ("", "*"):
        return str(len(rows))
    column = columns.index(total.column)
    if total.op == "count":
        return str(sum(bool(row[column]) for row in rows.values()))
    if not (values := columns.values(rows, column, f"used in {total.op}")):
        return ""
    kind, numbers = next(iter(values.values()))[0], [value for _, value in values.values()]
    if not kind.startswith("number"):
        if total.op in ("sum", "avg"):
            raise ToolError(f"The column {total.column} holds dates, which have only a min and a max.")
        return rows[(min if total.op == "min" else max)(values, key=values.__getitem__)][column]
    reducers: dict[str, Callable[[Sequence[Decimal]], Decimal | int]] = {
        "sum": sum,
        "avg": lambda given: Decimal(f"{sum(given) / len(given):.12g}"),
        "min": min,
        "max": max,
    }
    return f"{reducers[total.op](numbers):f}{kind.removeprefix('number')}"


def _sorted(columns: Columns, rows: Rows, query: TableQuery) -> Rows:
    """The rows in the query's order. Empty cells come last."""
    if not query.sort:
        return rows
    column = columns.index(query.sort)
    keys: dict[int, Any] = {number: folded(row[column]) for number, row in rows.items() if row[column]}
    if any(_has_figures_only(cell) or columns.value(column, cell) for cell in keys.values()):
        keys = columns.values(rows, column, "sorted")
    order: Iterable[int] = sorted(keys, key=keys.__getitem__, reverse=query.descending)
    return {number: rows[number] for number in order} | rows


def _has_figures_only(cell: str) -> bool:
    return not any(map(str.isalpha, cell)) and any(map(str.isdigit, cell))


def _unusable(row: int, cell: str, use: str) -> ToolError:
    return ToolError(
        f"Row {row} has {cell!r}, which cannot be {use}. That takes numbers of one unit, or dates with one meaning. "
        "Filter such rows out, or give decimal_mark if that is what is unclear."
    )
