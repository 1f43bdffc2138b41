"""Flagging citations such as [e12] in drawn lines, and finding the one under a click."""

import re

from amos_tui.evidence.references import REFERENCE
from amos_tui.ui.draw.lines import Line, Span, cells
from amos_tui.ui.draw.markdown import CITATION_ROLE

_OWN_ID = re.compile(r"(?<![\w:])e(\d+)")


def flag_unknown(line: Line, last_evidence: int) -> Line:
    """Mark a citation of a record that this session never made."""

    def flagged(text: str) -> Span:
        marked = _OWN_ID.sub(
            lambda cited: cited[0] if 0 < int(cited[1]) <= last_evidence else f"{cited[0]}?", text
        )
        return marked, CITATION_ROLE if marked == text else "error bold reverse"

    if not any(role == CITATION_ROLE for _, role in line):
        return line
    return tuple(flagged(text) if role == CITATION_ROLE else (text, role) for text, role in line)


def cited_at(line: Line, x: int) -> str | None:
    """The id of the citation in this cell of a drawn line: for a click."""
    for text, role in line:
        if 0 <= x < cells(text) and CITATION_ROLE in role:
            return next((cited[0] for cited in REFERENCE.finditer(text) if x <= cited.end()), None)
        x -= cells(text)
    return None
