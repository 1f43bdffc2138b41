"""Parses a file's bytes into its structure, and chunks with their locations."""

import json
import mimetypes
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath

from amos_tui.addons.workers.sources.tables import as_table, column_letters, csv_line
from amos_tui.documents.extract import WORKBOOKS, extract_text, sheets
from amos_tui.documents.limits import DocumentError
from amos_tui.schema.values import Json, Value

CHUNK_CHARACTERS = 20_000
CHUNKS_PER_SOURCE = 12
MOST_HEADINGS = 200
TABLES = (".csv", ".tsv", *WORKBOOKS)
_OFFICE = "application/vnd.openxmlformats-officedocument."
_MEDIA_TYPES = mimetypes.types_map | {  # not this machine's table, which may call a CSV file a workbook
    ".docx": f"{_OFFICE}wordprocessingml.document",
    ".xlsx": f"{_OFFICE}spreadsheetml.sheet",
    ".xlsm": "application/vnd.ms-excel.sheet.macroenabled.12",
    ".klypix": "application/vnd.klypix+zip",
    ".csv": "text/csv",
    ".md": "text/markdown",
    ".webp": "image/webp",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}


class Document(Value):
    """A parsed file: the lines that describe its structure, and its chunks."""

    structure: list[str]
    chunks: list[tuple[Json, str]]  # a location, and its text


def media_type(name: str) -> str:
    return _MEDIA_TYPES.get(PurePath(name).suffix.lower(), "")


def type_fits(name: str, kind: str, accepted: Iterable[str]) -> bool:
    """Whether a file's name or media type is accepted. Each entry is `.ext`, `type/*` or a media type."""
    name, kind = name.lower(), kind.lower()
    return any(
        name.endswith(entry)
        if entry[0] == "."
        else kind.startswith(entry[:-1])
        if entry.endswith("/*")
        else kind == entry
        for entry in (entry.strip().lower() for entry in accepted)
    )


def read_document(data: bytes, name: str, *, whole: bool = False) -> Document:
    """Parse a file into its structure and chunks.

    It blocks, and raises DocumentError, also for an empty file. `whole` cuts only between sheets and pages.
    """
    suffix, size = PurePath(name).suffix.lower(), sys.maxsize if whole else CHUNK_CHARACTERS
    if suffix == ".klypix":
        from amos_tui.addons.workers.sources.klypix import read_snapshot

        cards = read_snapshot(data, name)
        return Document(structure=["Klypix brain snapshot", "Schema: cards and relationships"], chunks=cards)
    document = (
        _tables(data, name, suffix, size)
        if suffix in TABLES
        else _prose(extract_text(data, name), name, suffix, size)
    )
    if not document.chunks:
        raise DocumentError(f"{name} is empty.")
    return document


def _tables(data: bytes, name: str, suffix: str, size: int) -> Document:
    """Chunk a CSV file or workbook. Every chunk repeats the header, so that it can be read alone."""
    document = Document(structure=[], chunks=[])
    for title, rows in sheets(data, name).items():
        if not (table := as_table(rows)):
            continue
        label = f'Sheet "{title}" columns' if suffix in WORKBOOKS else "Columns"
        document.structure.append(f"{label}: {', '.join(filter(None, table.columns))}")
        titles, header = "".join(map(csv_line, table.titles)), csv_line(table.columns)
        titles = (f"Sheet: {title}\n" if suffix in WORKBOOKS else "") + titles
        edges = column_letters(table.left + 1), column_letters(table.left + len(table.columns))
        lines = [(number, csv_line(row)) for number, row in table.rows.items()] or [(1, "")]
        for first, last, text in _packed(lines, size):
            where = {"kind": "sheet", "sheet": title, "range": f"{edges[0]}{first}:{edges[1]}{last}"}
            document.chunks.append((where, titles + header + text))
            titles = ""
    return document


def _prose(text: str, name: str, suffix: str, size: int) -> Document:
    if suffix == ".pdf":
        pages = list(enumerate(re.split(r"(?<=\n\n)(?=\[page \d+\]\n)", text), 1))
        groups = [[page] for page in pages] if len(pages) <= CHUNKS_PER_SOURCE else [pages]
        chunks: list[tuple[Json, str]] = [
            ({"kind": "page", "page": a} if a == b else {"kind": "custom", "value": f"pages {a}-{b}"}, part)
            for group in groups
            for a, b, part in _packed(group, size)
        ]
    else:
        chunks = [
            ({"kind": "path", "path": name, "lineStart": a, "lineEnd": b}, part)
            for a, b, part in _packed(enumerate(re.findall(r".*\n|.+", text), 1), size)
        ]
    return Document(
        structure=_structure(text, suffix), chunks=[chunk for chunk in chunks if chunk[1].strip()]
    )


def _structure(text: str, suffix: str) -> list[str]:
    if suffix in (".md", ".markdown", ".docx"):
        headings = re.findall(r"\n#{1,6}[ \t]+(.+)", "\n" + text)[:MOST_HEADINGS]
        return [f"Section: {heading.strip()}" for heading in headings]
    if suffix == ".json":
        with suppress(ValueError, RecursionError):  # then it is only text
            if isinstance(parsed := json.loads(text), dict):
                return [f"Top-level keys: {', '.join(parsed)}"]
            return ["Top-level JSON array"] * isinstance(parsed, list)
    return []


def _packed(lines: Iterable[tuple[int, str]], most: int) -> Iterator[tuple[int, int, str]]:
    """Pack numbered lines into chunks, and yield each chunk's first number, last number and text.

    Only a line that no chunk can hold is split.
    """
    held: list[str] = []
    first = last = size = 0
    for number, line in lines:
        for start in range(0, len(line) or 1, most):
            part = line[start : start + most]
            if size + len(part) > most:
                yield first, last, "".join(held)
                held, size = [], 0
            first, last = first if held else number, number
            held.append(part)
            size += len(part)
    if held:
        yield first, last, "".join(held)
