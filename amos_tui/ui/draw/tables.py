"""Tables that fit their width by wrapping the widest columns between words."""

import re
from collections.abc import Sequence
from itertools import chain, repeat, zip_longest

from amos_tui.ui.draw.lines import (
    BLANK,
    Line,
    Span,
    cells,
    clip,
    fit,
    hang,
    text_of,
    width_of,
    with_role,
    wrap,
)

_GAP: Span = ("  ", "")
_WORD = re.compile(r"[^ \n\u2e80-\u9fff\uff00-\uffef]+")  # Chinese and Japanese break anywhere


def table_lines(
    header: Sequence[Line], rows: Sequence[Sequence[Line]], width: int, right_aligned: Sequence[bool] = ()
) -> list[Line]:
    """Lay a table out within `width`. An empty header is left out.

    If the columns cannot stand side by side with their words whole, each row becomes a list.
    """
    columns = list(zip_longest(header, *rows, fillvalue=BLANK))
    widths = [max(map(width_of, column)) for column in columns]
    if sum(widths) > (room := width - len(_GAP[0]) * (len(columns) - 1)):
        least = [
            min(wanted, _longest_word(column, width)) for wanted, column in zip(widths, columns, strict=True)
        ]
        if sum(least) > room:
            return _as_lists(header, rows, width)
        widths = _share(least, widths, room)
    right = [*right_aligned, *[False] * len(widths)]

    def row_lines(row: Sequence[Line]) -> list[Line]:
        wrapped = [wrap(cell, size) for cell, size in zip(row, widths, strict=False)]
        lines = []
        for parts in zip_longest(*wrapped, fillvalue=BLANK):
            spans: list[Span] = []
            for part, size, to_right in zip(parts, widths, right, strict=False):
                spans += [
                    *(((" " * (size - width_of(part)), ""), *part) if to_right else fit(part, size)),
                    _GAP,
                ]
            lines.append(clip(spans[:-1], width))
        return lines

    lines: list[Line] = []
    if any(map(width_of, header)):
        lines += row_lines([with_role(cell, "bold") for cell in header])
        lines.append(clip([(_GAP[0].join("─" * size for size in widths), "faint decor")], width))
    return lines + [line for row in rows for line in row_lines(row)]


def _longest_word(column: Sequence[Line], width: int) -> int:
    """A word that is wider than the whole table breaks in any case, so it claims only a part."""
    sizes = {cells(word) for cell in column for word in _WORD.findall(text_of(cell))}
    return max([2, *(size if size <= width else width // 3 for size in sizes)])


def _share(least: list[int], wanted: list[int], room: int) -> list[int]:
    """Give each column its least width, and the rest of `room` to the narrowest that want more."""
    widths = list(least)
    for _ in range(room - sum(least)):
        short = (index for index, size in enumerate(widths) if size < wanted[index])
        widths[min(short, key=widths.__getitem__)] += 1
    return widths


def _as_lists(header: Sequence[Line], rows: Sequence[Sequence[Line]], width: int) -> list[Line]:
    """Each cell on a line of its own, after its column's name."""
    names = [text_of(name) for name in header]
    if not rows:
        return wrap([(" · ".join(names), "bold")], width)
    indent = max(map(cells, names), default=0) + len(_GAP[0])
    lines: list[Line] = []
    for row in rows:
        for name, cell in zip(chain(names, repeat("")), row, strict=False):
            if not width_of(cell):
                continue
            if names and indent + _longest_word([cell], width) <= width:
                label = name + " " * (indent - cells(name))
                lines += hang(wrap(cell, width - indent), (label, "muted"))
            else:
                lines += [*(wrap([(name, "muted")], width) if name else ()), *wrap(cell, width)]
        lines.append(BLANK)
    return lines[:-1]
