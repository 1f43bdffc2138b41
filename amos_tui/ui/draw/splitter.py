"""Cutting a growing Markdown text into pieces of bounded size that render on their own.

Only the unfinished tail is ever parsed again, so a stream costs time in proportion to its length.
The pieces are the same however the text arrives.
"""

import re
from typing import NamedTuple

from markdown_it.token import Token

from amos_tui.schema.text import displayable
from amos_tui.ui.draw.markdown import parser

MAX_LINES = 60
MAX_CHARACTERS = 8000
MAX_LINE = 2000  # a longer line is broken


class Piece(NamedTuple):
    """A part of a Markdown text that renders on its own."""

    source: str
    continues: bool = False  # it is the rest of a block that was too long, so no gap comes before it


class Splitter:
    """Splits streamed Markdown into finished pieces and an unfinished tail."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._partial = ""
        self._continues = False

    @property
    def tail(self) -> Piece:
        """The unfinished end of the text, which more input can still change."""
        return Piece("\n".join([*self._lines, self._partial]), self._continues)

    def feed(self, text: str) -> list[Piece]:
        """Add text, and return the pieces that it finishes."""
        *complete, partial = (self._partial + text).split("\n")
        added = [displayable(part.removesuffix("\r")) for line in complete for part in _broken(line)]
        *long_parts, self._partial = _broken(partial)
        if not (added := added + [displayable(part) for part in long_parts]):
            return []
        self._lines += added
        pieces: list[Piece] = []
        while self._settle(pieces):
            pass
        return pieces

    def _settle(self, pieces: list[Piece]) -> bool:
        """Move finished blocks into `pieces`. Returns whether another pass could finish more."""
        lines, count, size = self._lines, 0, 0
        while count < min(len(lines), MAX_LINES) and size <= MAX_CHARACTERS:
            count, size = count + 1, size + len(lines[count])
        overflowing = count < len(lines)
        tokens: list[Token] = []
        parser().block.parse("\n".join(lines[:count]) + "\n", parser(), {}, tokens)
        starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
        if not starts or starts[0]:  # leading blank lines
            del lines[: starts[0] if starts else count]
            self._continues = False
            return bool(lines)
        for start, end in zip(starts, starts[1:], strict=False):  # noqa: RUF007
            pieces.append(Piece("\n".join(lines[start:end]) + "\n", self._continues))
            self._continues = False
        if len(starts) > 1:
            del lines[: starts[-1]]
        elif overflowing:
            cut, carried, continues = _cut(tokens, lines[:count])
            pieces.append(Piece("\n".join(lines[:cut]) + "\n", self._continues))
            lines[:cut], self._continues = carried, continues
        return overflowing


def _cut(tokens: list[Token], lines: list[str]) -> tuple[int, list[str], bool]:
    """Choose where to cut an overlong block.

    Returns the line to cut at, the lines that the rest must start with, and whether the block goes on.
    """
    block, count = tokens[0], len(lines)
    assert block.map
    if block.type == "fence":
        closed = block.content.count("\n") < count - 1
        return count, [] if closed else lines[:1], not closed
    if block.map[1] < count:
        return count, [], False
    if block.type == "table_open":
        return count, lines[:2], False  # the header is repeated, as on a new page
    items = [
        token.map[0] for token in tokens if token.type == "list_item_open" and token.level == 1 and token.map
    ]
    return (items[-1] if items and items[-1] else count), [], True


def _broken(line: str) -> list[str]:
    if len(line) <= MAX_LINE:
        return [line]
    parts, start = [], 0
    while len(line) - start > MAX_LINE:
        end = line.rfind(" ", start + MAX_LINE // 2, start + MAX_LINE) + 1 or start + MAX_LINE
        parts.append(line[start:end])
        start = end
    return [*parts, line[start:]]


def code_blocks(text: str) -> list[str]:
    """The source of each fenced block."""
    tokens: list[Token] = []
    parser().block.parse(re.sub(r"\r\n?", "\n", text), parser(), {}, tokens)
    return [token.content for token in tokens if token.type == "fence"]
