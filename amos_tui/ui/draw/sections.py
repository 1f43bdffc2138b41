"""Headed lists whose entries may start with a mark, such as a worker's description and its receipt."""

from collections.abc import Collection, Mapping, Sequence

from amos_tui.schema.text import visible
from amos_tui.ui.draw.diffs import diff_lines
from amos_tui.ui.draw.lines import BLANK, Line, hang, wrap

_MARKS = {"✓ ": "success", "✗ ": "error", "! ": "warning", "? ": "warning", "⊘ ": "warning", "· ": "faint"}


def entry_lines(entry: str, width: int, role: str = "") -> list[Line]:
    """Wrap one entry, colouring its mark.

    Control characters show as symbols, since the user must judge exactly what is there.
    """
    text = visible(entry).expandtabs(4)
    if mark := _MARKS.get(text[:2]):
        return hang(wrap([(text[2:], role)], width - 2), (text[:2], f"{mark} bold"))
    return wrap([(text, role)], width)


def section_lines(
    sections: Mapping[str, Sequence[str]], width: int, diffs: Collection[str] = ()
) -> list[Line]:
    """Lay out each heading with its entries. `diffs` are the headings whose entries are diffs."""
    lines: list[Line] = []
    for heading, entries in sections.items():
        lines += wrap([(visible(heading), "secondary bold" if lines else "primary bold")], width)
        for entry in entries:
            body = (
                diff_lines(visible(entry), width - 2) if heading in diffs else entry_lines(entry, width - 2)
            )
            lines += hang(body, ("  ", ""))
        lines.append(BLANK)
    return lines[:-1]
