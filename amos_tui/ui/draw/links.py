"""Paths on screen: those that we draw as links, and those that only stand in some text."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from amos_tui.ui.draw.lines import Line, cells, text_of

# As compilers, test runners, grep and Python's tracebacks write a place.
_PLACE = re.compile(r'([\w~./@+-]+)(?:(?::|\(|#L|", line )(\d{1,9}))?')


class Place(NamedTuple):
    """A file, and a line in it if one is known."""

    path: str
    line: int = 0

    @property
    def label(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Link(str):
    """The text of a span that leads to a place, which the text itself may not spell out."""

    place: Place

    def __new__(cls, text: str, place: Place) -> Self:
        link = super().__new__(cls, text)
        link.place = place
        return link


def places_in(text: str) -> Iterator[Place]:
    """The words of a text that look like paths. Only the disk can tell which of them are."""
    return filter(None, map(_as_place, _PLACE.finditer(text)))


def link_at(line: Line, x: int) -> Place | None:
    """Where the link in this cell of a drawn line leads."""
    for text, _ in line:
        if 0 <= x < cells(text) and isinstance(text, Link):
            return text.place
        x -= cells(text)
    return None


def word_at(line: Line, x: int) -> Place | None:
    """The word in this cell of a drawn line, if it looks like a path."""
    text = text_of(line)
    under = (
        word for word in _PLACE.finditer(text) if cells(text[: word.start()]) <= x < cells(text[: word.end()])
    )
    return next(map(_as_place, under), None)


def _as_place(word: re.Match[str]) -> Place | None:
    path = word[1].rstrip(".")
    return Place(path, int(word[2] or 0)) if word[2] or "." in path or "/" in path else None
