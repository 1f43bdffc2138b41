"""Workbooks and delimited text as rows of text."""

import csv
import html
import io
import posixpath
import re
import zipfile
import zlib
from collections import Counter
from datetime import date, time
from itertools import islice
from xml.etree import ElementTree

from amos_tui.documents.limits import MAX_BYTES, MAX_CELLS, DocumentError, damaged, open_archive

Rows = list[list[str]]
_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]{1,3})(\d{1,10})["'][^>]*(?<!/)>""")
_WITHOUT_VALUE = re.compile(
    _FILLED_CELL.pattern + rb"\s*<(?:\w+:)?f\b[^>]*?(?:/>|>([^<]*)</(?:\w+:)?f>)\s*"
    rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</"
)
_Formula = tuple[int, int, str]  # its row and column, from 1, and its text


def workbook_rows(data: bytes, name: str) -> dict[str, Rows]:
    """Each sheet's rows by its title. A hidden sheet's title says so, and so does a formula with no value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        uncomputed: dict[str, list[_Formula]] = {}
        if zipfile.is_zipfile(io.BytesIO(data)):
            _check_extent(archive := open_archive(data, name), name)
            uncomputed = _uncomputed(archive)
        book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)), dict[str, Rows]()
        for sheet in (sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
            cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                False, preserve_errors=True
            )
            rows = [[_cell_text(cell) for cell in row] for row in cells]
            for row, column, formula in uncomputed.get(sheet.name, ()):
                rows += [[] for _ in range(row - len(rows))]
                rows[row - 1] += [""] * (column - len(rows[row - 1]))
                rows[row - 1][column - 1] = f"[not computed: ={formula}]" if formula else "[not computed]"
            width = max(map(len, rows), default=0)
            title = sheet.name + " (hidden)" * (sheet.visible != SheetVisibleEnum.Visible)
            sheets[title] = [row + [""] * (width - len(row)) for row in rows]
        return sheets
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        OSError,
        KeyError,
        ElementTree.ParseError,
    ) as error:
        raise damaged(name, "a workbook", error) from error


def delimited_rows(text: str, name: str) -> Rows:
    """Parse CSV or similar text into rows.

    The separator is the one that Excel's `sep=` line names, or else the one that gives rows of equal width.
    """
    csv.field_size_limit(MAX_BYTES)
    if declared := re.match(r'"?sep=([^\n"])"?\n', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _evenness(text[:1_000_000], candidate))
    if text.count(separator) + text.count("\n") > MAX_CELLS:
        raise _too_many_cells(name)
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise DocumentError(
            f"{name}, line {reader.line_num}: {error}. Check the quotes up to there."
        ) from error
    if len(rows) * max(map(len, rows), default=0) > MAX_CELLS:  # short rows get padded
        raise _too_many_cells(name)
    return rows


def _evenness(sample: str, separator: str) -> tuple[int, int]:
    """How many rows agree on a width above one, and that width. Title rows don't upset this."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=separator), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _uncomputed(archive: zipfile.ZipFile) -> dict[str, list[_Formula]]:
    """By sheet, the formulas that were saved without a value, as a program that is no spreadsheet saves them."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/") for link in links}
    found = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        part = parts.get(next((value for key, value in sheet.items() if key.endswith("}id")), ""))
        cells = _WITHOUT_VALUE.finditer(archive.read(part)) if part in archive.namelist() else ()
        found[sheet.get("name", "")] = [
            (
                max(1, int(cell[2])),
                _column_number(cell[1]),
                html.unescape((cell[3] or b"").decode(errors="replace")),
            )
            for cell in cells
            if b't="str"' not in cell[0]  # that is a formula whose value is the empty text
        ]
    return found


def _check_extent(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse a workbook that spans too many cells.

    A sheet is loaded as one rectangle, so a single distant cell could take all the memory.
    """
    cells = 0
    for part in archive.infolist():
        columns, height = {b"A"}, 0
        for found in _FILLED_CELL.finditer(archive.read(part)):
            columns.add(found[1])
            height = max(height, int(found[2]))
        cells += height * max(map(_column_number, columns))
        if cells > MAX_CELLS:
            raise _too_many_cells(name)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _too_many_cells(name: str) -> DocumentError:
    return DocumentError(f"{name} spans over {MAX_CELLS:,} cells. Remove stray cells, or use a part of it.")


def _cell_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel's own precision
    if isinstance(cell, date | time):
        return cell.isoformat().removesuffix("T00:00:00")
    return str(getattr(cell, "value", cell))  # an error, such as #DIV/0!
