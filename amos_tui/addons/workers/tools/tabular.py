"""`query_csv`: counts, pages through and filters the rows of CSV text."""

import asyncio
import operator
import re
from datetime import datetime
from decimal import Decimal
from itertools import zip_longest
from typing import Literal

from pydantic import Field

from amos_tui.addons.workers.format.javascript import as_text
from amos_tui.addons.workers.sources.tables import as_table
from amos_tui.addons.workers.tools.context import WorkerToolContext, private
from amos_tui.documents.spreadsheets import delimited_rows
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Json
from amos_tui.tools.tool import Arguments

MOST_ROWS = 100
_ORDERS = {"gt": operator.gt, "lt": operator.lt, "gte": operator.ge, "lte": operator.le}


class Filter(Arguments):
    column: str
    op: Literal["eq", "ne", "contains", "gt", "lt", "gte", "lte"]
    value: str | float


class Query(Arguments):
    csv: str = Field(description="The text of the table")
    action: Literal["summary", "head", "tail", "filter"] = "summary"
    n: int = Field(10, gt=0)
    filter: Filter | None = None


@private("query_csv", "Count, page through or filter the rows of CSV text.", Query)
async def query_csv(given: Query, worker_context: WorkerToolContext) -> Json:
    return await asyncio.to_thread(query, given)


def query(given: Query) -> Json:
    text = given.csv.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not (table := as_table(delimited_rows(text, "The CSV"))):
        raise ToolError("The CSV is empty.")
    answer: Json = {"rowCount": len(table.rows), "columns": table.columns}
    rows, most = list(table.rows.values()), min(given.n, MOST_ROWS)
    if given.action == "filter":
        names = [name.casefold() for name in table.columns]
        if not given.filter or given.filter.column.strip().casefold() not in names:
            raise ToolError(f"Give a filter whose column is one of: {', '.join(table.columns)}.")
        if names.count(given.filter.column.strip().casefold()) > 1:
            raise ToolError(f"Several columns are called {given.filter.column}. Rename one, and try again.")
        column = names.index(given.filter.column.strip().casefold())
        rows = [row for number, row in table.rows.items() if _matches(row[column], given.filter, number)]
        answer["matchCount"] = len(rows)
    if given.action != "summary":
        shown = rows[-most:] if given.action == "tail" else rows[:most]
        answer |= {
            "rows": [_keyed(table.columns, row) for row in shown],
            "truncated": len(rows) > most,
        }
    return answer


def _keyed(columns: list[str], row: list[str]) -> dict[str, str]:
    """A row's cells by column name.

    A cell whose heading is missing or repeated goes under its column's number, so that none is lost.
    """
    cells: dict[str, str] = {}
    for number, (name, cell) in enumerate(zip_longest(columns, row, fillvalue=""), 1):
        cells[name if name and name not in cells else f"{name} (column {number})".lstrip()] = cell
    return cells


def _matches(cell: str, wanted: Filter, row: int) -> bool:
    text = as_text(wanted.value).strip()
    if wanted.op == "contains":
        return text.casefold() in cell.casefold()
    left, right = _ordered(cell), _ordered(text)
    comparable = left is not None and right is not None and left[0] == right[0]
    if wanted.op in ("eq", "ne"):
        return (left == right if comparable else cell.casefold() == text.casefold()) == (wanted.op == "eq")
    if cell and not comparable:  # 01/02/2024 and 1.234,5 have more than one meaning
        raise ToolError(
            f"Row {row} has {cell!r}, which cannot be compared with {text!r}. Use plain numbers or ISO dates."
        )
    return bool(left and right and _ORDERS[wanted.op](left, right))


def _ordered(text: str) -> tuple[str, Decimal | datetime] | None:
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text):
        return "number", Decimal(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return "moment" if moment.tzinfo else "local time", moment
