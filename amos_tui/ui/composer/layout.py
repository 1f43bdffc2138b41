"""Wrapping the draft into rows of whole characters. Only the rows that are asked for are worked out."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from rich.cells import split_graphemes

from amos_tui.schema.text import visible
from amos_tui.ui.composer.buffer import FOLD

BLOCK = 2048  # a longer line is wrapped a block at a time, so that a key never costs more than that
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")


class Cell(NamedTuple):
    """One step of the cursor: a character as a reader sees it, a fold, or the end of a line."""

    length: int
    shown: str
    width: int


class Row(NamedTuple):
    """One screen row of the draft: its range of offsets, and its cells."""

    start: int
    end: int
    cells: tuple[Cell, ...]

    def placed(self) -> Iterator[tuple[int, int, Cell]]:
        """Yield `(offset, column, cell)` for each cell."""
        offset, column = self.start, 0
        for cell in self.cells:
            yield offset, column, cell
            offset, column = offset + cell.length, column + cell.width

    def cell_at(self, offset: int) -> tuple[int, int, Cell]:
        return next(place for place in self.placed() if offset < place[0] + place[2].length)

    def offset_at(self, column: int) -> int:
        return max(offset for offset, start, _ in self.placed() if start <= max(column, 0))


class Layout:
    """The draft wrapped to a width. Rows are computed on demand."""

    def __init__(self, text: str, labels: Mapping[str, str], width: int) -> None:
        self.text = text + "\n"  # the cell that the cursor takes at the end
        self._labels, self._width = labels, max(width, 4)

    def row_at(self, offset: int) -> Row:
        line = self.text.rfind("\n", 0, offset) + 1
        start = offset - (offset - line) % BLOCK
        block = self.text[start : min(self.text.index("\n", offset) + 1, start + BLOCK)]
        rows = _wrap(block, tuple(self._labels[fold] for fold in FOLD.findall(block)), self._width)
        row = rows[bisect_right(rows, offset - start, key=lambda row: row.start) - 1]
        return Row(start + row.start, start + row.end, row.cells)

    def above(self, row: Row) -> Row | None:
        return self.row_at(row.start - 1) if row.start else None

    def below(self, row: Row) -> Row | None:
        return self.row_at(row.end) if row.end < len(self.text) else None

    def window(self, top: int, cursor: int, most: int) -> list[Row]:
        """Up to `most` rows that hold the cursor, starting at the offset `top` if they can."""
        rows = [self.row_at(cursor)]
        while len(rows) < most and rows[0].start > top and (row := self.above(rows[0])):
            rows.insert(0, row)
        while len(rows) < most and (row := self.below(rows[-1])):
            rows.append(row)
        while len(rows) < most and (row := self.above(rows[0])):
            rows.insert(0, row)
        return rows

    def target(self, motion: str, cursor: int) -> int:
        """The offset to which a motion takes the cursor."""
        text, end = self.text, len(self.text) - 1
        match motion:
            case "left":
                to = cursor - 1
            case "right":
                to = cursor + self.row_at(cursor).cell_at(cursor)[2].length
            case "home":
                to = text.rfind("\n", 0, cursor) + 1
            case "end":
                to = text.index("\n", cursor)
            case "first" | "last":
                to = 0 if motion == "first" else end
            case "word_right":
                to = cursor + _reach(_WORD, text[cursor : cursor + BLOCK])
            case _:
                behind = text[max(0, cursor - BLOCK) : cursor][::-1]
                to = cursor - _reach(_WORD if motion == "word_left" else _SHELL_WORD, behind)
        to = max(0, min(to, end))
        start, _, cell = self.row_at(to).cell_at(to)
        return start + cell.length if cursor < to != start else start


_WORD = re.compile(r"[^\w\ud800-\udfff]*(\w+|[\ud800-\udfff])?")
_SHELL_WORD = re.compile(r"\s*([^\s\ud800-\udfff]+|[\ud800-\udfff])?")


def _reach(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0


def _cells(block: str, labels: tuple[str, ...]) -> Iterator[Cell]:
    shown, label = visible(block).replace("\n", " ").replace("\t", " "), iter(labels)
    flags = {flag.start() for flag in _FLAG.finditer(shown)}
    # A joiner must not swallow a line's end or a fold, which are cells of their own.
    joinable = re.sub("\u200d(?=[ \ufffd])", "\u200b", shown)
    for start, end, width in split_graphemes(joinable)[0]:
        if start in flags:
            continue
        if start - 1 in flags:
            yield Cell(end - start + 1, shown[start - 1 : end], 2)
        elif block[start] == "\t" or FOLD.match(block, start):
            text = "    " if block[start] == "\t" else next(label)
            yield Cell(end - start, text, len(text))
        else:
            yield Cell(end - start, shown[start:end] if width else "◌", width or 1)


@lru_cache(maxsize=64)
def _wrap(block: str, labels: tuple[str, ...], width: int) -> list[Row]:
    rows: list[Row] = []
    cells: list[Cell] = []
    used = after_space = 0

    def end_row(count: int) -> None:
        start = rows[-1].end if rows else 0
        rows.append(Row(start, start + sum(cell.length for cell in cells[:count]), tuple(cells[:count])))
        del cells[:count]

    for cell in _cells(block, labels):
        # The last column is kept for a space, or for the cursor at the end of the line.
        while cells and used + cell.width > width - (cell.shown != " "):
            end_row(after_space or len(cells))
            used, after_space = sum(kept.width for kept in cells), 0
        cells.append(cell)
        used += cell.width
        if cell.shown == " ":
            after_space = len(cells)
    end_row(len(cells))
    return rows
