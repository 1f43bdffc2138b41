"""The rows of the Changes view: one for each file, and one for each line of a file's diff."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from amos_tui.schema.text import displayable, one_line
from amos_tui.ui.draw.diffs import diff_parts
from amos_tui.ui.draw.lines import BLANK, Line, paragraph, spread
from amos_tui.workbench.changes.comparing import FileDiff, Hunk

PAGE_LINES = 100  # coloured together
LONGEST_LINE = 1000  # characters
_MARKS = {"new": ("A", "success"), "deleted": ("D", "error"), "changed": ("M", "warning")}


class DiffRow(NamedTuple):
    """One line of a file's diff. A row without a hunk is a note, and one without a line divides two hunks."""

    hunk: Hunk | None
    text: str
    page: str = ""  # the part of the hunk that holds it, with a header
    line: int = 0  # its place in that page
    number: int = 0  # in the file as it is now


def file_row(file: FileDiff, width: int) -> Line:
    counts = [(f" +{file.added:,}", "success"), (f" −{file.removed:,}", "error")] if file.hunks else []
    name, room = one_line(file.name, 4096), max(8, width - 3 - sum(len(text) for text, _ in counts))
    return spread(
        [_MARKS[file.state], (f" {name if len(name) <= room else '…' + name[1 - room :]}", "")], counts, width
    )


def diff_rows(file: FileDiff) -> Sequence[DiffRow]:
    rows = [DiffRow(None, file.note)] if file.note or not file.hunks else []
    for hunk in file.hunks:
        header, *body = hunk.text.split("\n")
        old, new = map(int, re.findall(r"[-+](\d+)", header))
        rows += [DiffRow(hunk, "")] * (hunk is not file.hunks[0])
        for start in range(0, len(body), PAGE_LINES):
            lines = body[start : start + PAGE_LINES]
            page = "\n".join([f"@@ -{old} +{new}", *map(_cut, lines)])
            for line, text in enumerate(lines):
                rows.append(DiffRow(hunk, text, page, line, new))
                old, new = old + (text[:1] != "+"), new + (text[:1] != "-")
    return rows


def row_lines(row: DiffRow, width: int, file_name: str) -> Sequence[Line]:
    if not row.hunk:
        return paragraph(row.text or "It is empty.", "muted", width)
    return (_page(row.page, width, file_name)[row.line + 1] if row.page else ()) or [BLANK]


_page = lru_cache(maxsize=16)(diff_parts)


def _cut(line: str) -> str:
    return displayable(line[:LONGEST_LINE]) + " … (too long to show whole)" * (len(line) > LONGEST_LINE)
