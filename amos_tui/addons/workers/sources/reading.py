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

CHUNK_BYTES = 1500  # of UTF-8, which follow tokens more closely across scripts than characters do
MOST_HEADINGS = 200
TABLES = (".csv", ".tsv", *WORKBOOKS)
_HEADING = re.compile(r"(?m)^#{1,6}[ \t]+(.{1,200})|^(\S.{0,200})\n[-=~^*]{3,}$")
_HEADING_MARK = re.compile(r"\n(?:#|[-=~^*]{3})")  # far quicker to look for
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


def is_table(name: str) -> bool:
    return name.lower().endswith(TABLES)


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
    suffix, size = PurePath(name).suffix.lower(), sys.maxsize if whole else CHUNK_BYTES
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
        for first, last, text in _packed(lines, max(size, 4 * len(header))):
            where = {"kind": "sheet", "sheet": title, "range": f"{edges[0]}{first}:{edges[1]}{last}"}
            document.chunks.append((where, titles + header + text))
            titles = ""
    return document


def _prose(text: str, name: str, suffix: str, size: int) -> Document:
    if suffix == ".pdf":
        chunks: list[tuple[Json, str]] = [
            ({"kind": "page", "page": number}, part)
            for number, page in enumerate(re.split(r"(?<=\n\n)(?=\[page \d+\]\n)", text), 1)
            for _, _, part in _packed(_lines(page), max(size, 2 * CHUNK_BYTES))  # most pages stay whole
        ]
    else:
        chunks = [
            ({"kind": "path", "path": name, "lineStart": a, "lineEnd": b}, part)
            for a, b, part in _packed(_lines(text), size)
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


def titles_of(name: str, texts: Iterable[str]) -> Iterator[str]:
    """For each chunk of a file, what it is about and may not say: its file's name, first heading and own section."""
    first = latest = ""
    for text in texts:
        found = _HEADING.findall(text) if _HEADING_MARK.search(f"\n{text}") else []
        headings = [marked or underlined for marked, underlined in found]
        first = first or next(iter(headings), "")
        yield f"{name} {first} {'' if latest == first or _HEADING.match(text) else latest}"
        latest = headings[-1] if headings else latest


def last_number(location: Json) -> int | None:
    """The last line, row or page of a chunk."""
    row = re.search(r"\d+$", location.get("range", ""))
    return int(row[0]) if row else location.get("lineEnd", location.get("page"))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate(re.findall(r".*\n|.+", text), 1)


def _packed(lines: Iterable[tuple[int, str]], most: int) -> Iterator[tuple[int, int, str]]:
    """Pack numbered lines into chunks of `most` bytes, and yield each chunk's first number, last number and text.

    A chunk ends with a paragraph if it can. Only a line that no chunk can hold is split.
    """
    held: list[tuple[int, str]] = []
    size = paragraph_end = size_there = 0
    for number, line in lines:
        for part in (line,) if len(line) * 4 < most else _pieces(line, most):
            length = len(part.encode(errors="replace"))
            while held and size + length > most:
                if size_there < most // 3:
                    paragraph_end, size_there = len(held), size
                done, held = held[:paragraph_end], held[paragraph_end:]
                yield done[0][0], done[-1][0], "".join(text for _, text in done)
                size, size_there = size - size_there, 0
            held.append((number, part))
            size += length
            if part.isspace():
                paragraph_end, size_there = len(held), size
    if held:
        yield held[0][0], held[-1][0], "".join(text for _, text in held)


def _pieces(line: str, most: int) -> Iterator[str]:
    """A line in parts of about `most` bytes, each ending with a sentence or a word if it can."""
    start, width = 0, most if line.isascii() else most * len(line) // len(line.encode(errors="replace"))
    while len(line) - start > width:
        ends = (line.rfind(mark, start + width // 2, start + width) + len(mark) for mark in (". ", "。", " "))
        end = next((end for end in ends if end > start + 1), start + width)
        yield line[start:end]
        start = end
    yield line[start:]
