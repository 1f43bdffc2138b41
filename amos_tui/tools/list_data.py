"""A list as a tool gives it to a program: whole, with one item on each line.

It is not JSON, since masking finds a secret file's text by the name at the start of a line.
"""

import json
import re
from collections.abc import Sequence

from amos_tui.schema.errors import ToolError
from amos_tui.schema.text import plural
from amos_tui.tools.tool import ToolResult

MOST_ITEMS = 100_000
_NEEDS_QUOTES = re.compile(r'\A"|\n')


def cut_short(limit: int) -> ToolError:
    """The error for a list of more than `limit` items, since a program would take a part for the whole."""
    advice = "Narrow the search" + ", or take out its limit" * (limit < MOST_ITEMS)
    return ToolError(f"There are more than {plural(limit, 'result')}, so the list would be cut. {advice}.")


def list_result(items: Sequence[str]) -> ToolResult:
    lines = (json.dumps(item, ensure_ascii=False) if _NEEDS_QUOTES.search(item) else item for item in items)
    data = "\n".join(lines).encode(errors="surrogateescape")
    return ToolResult(content=data, data=data)


def items_of(text: str) -> list[str]:
    """The items in the data of a `list_result`."""
    return [json.loads(line) if line.startswith('"') else line for line in text.split("\n") if line]
