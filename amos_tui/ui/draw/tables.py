"""Tables that fit their width by wrapping the widest columns."""

from collections.abc import Sequence
from itertools import zip_longest

from amos_tui.ui.draw.lines import BLANK, Line, Span, clip, fit, width_of, with_role, wrap

_GAP: Span = ("  ", "")


def table_lines(
    header: Sequence[Line], rows: Sequence[Sequence[Line]], width: int, right_aligned: Sequence[bool] = ()
) -> list[Line]:
    """Lay a table out within `width`. An empty header is left out."""
    columns = list(zip_longest(header, *rows, fillvalue=BLANK))
    widths = _share(
        [max(map(width_of, column)) for column in columns], width - len(_GAP[0]) * (len(columns) - 1)
    )
    right = [*right_aligned, *[False] * len(widths)]

    def row_lines(cells: Sequence[Line]) -> list[Line]:
        wrapped = [wrap(cell, size) for cell, size in zip(cells, widths, strict=False)]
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


def _share(wanted: list[int], room: int) -> list[int]:
    """Divide `room` among the columns.

    Narrow ones get their full width, and the others split what is left.
    """
    widths = list(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[index] = min(wanted[index], max(2, room // (len(wanted) - done)))
        room -= widths[index]
    return widths
