"""`query_csv`: counts, pages through and filters the rows of CSV text."""

import asyncio
from itertools import zip_longest
from typing import Literal

from pydantic import Field

from amos_tui.addons.workers.sources.cells import Mark
from amos_tui.addons.workers.sources.table_query import Columns, Filter
from amos_tui.addons.workers.sources.tables import as_table
from amos_tui.addons.workers.tools.context import WorkerToolContext, private
from amos_tui.documents.spreadsheets import delimited_rows
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Json
from amos_tui.tools.tool import Arguments

MOST_ROWS = 100


class Query(Arguments):
    csv: str = Field(description="The text of the table")
    action: Literal["summary", "head", "tail", "filter"] = "summary"
    n: int = Field(10, gt=0)
    filter: Filter | None = None
    decimal_mark: Mark | None = None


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
        if not given.filter:
            raise ToolError(f"Give a filter whose column is one of: {', '.join(table.columns)}.")
        rows = list(Columns(table, given.decimal_mark).matching(table.rows, given.filter).values())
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
