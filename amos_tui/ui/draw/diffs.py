"""Unified diffs, with line numbers."""

import re

from amos_tui.ui.draw.lines import BLANK, Line, chop, fit, with_role

_FILE_HEADER = re.compile(r"--- (a/|/dev/null$)|\+\+\+ (b/|/dev/null$)")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


def diff_lines(diff: str, width: int) -> list[Line]:
    """Lay a unified diff out as coloured, numbered lines. `diff` must be displayable already."""
    lines: list[Line] = []
    old = new = 1
    digits = max((len(found[2]) + 1 for found in _HUNK.finditer(diff)), default=2)
    for position, text in enumerate(diff.split("\n")):
        mark = text[:1]
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            if position and new > 1:
                lines.append((("⋮".rjust(digits), "faint decor"),))
        elif _FILE_HEADER.match(text):
            if mark == "-" and lines:
                lines.append(BLANK)
            lines += chop([(text, "bold")], width)
        elif mark in ("+", "-", " "):
            number = old if mark == "-" else new
            old, new = old + (mark != "+"), new + (mark != "-")
            ink, ground = {"+": ("success", "on-added"), "-": ("error", "on-removed"), " ": ("muted", "")}[
                mark
            ]
            for index, piece in enumerate(chop([(text[1:], "" if ground else ink)], width - digits - 3)):
                gutter = (f"{'' if index else number:>{digits}} ", "muted decor"), (f"{mark} ", ink)
                lines.append(with_role(fit((*gutter, *piece), width), ground))
        else:
            lines += chop([(text, "muted")], width)
    return lines


def hunk_header_at(diff: str, start: int) -> str:
    """The hunk header to put before the part of `diff` from `start`, so that it keeps its line numbers."""
    header = diff.rfind("\n@@ -", 0, start) + 1
    if not start or not (hunk := _HUNK.match(diff, header)):
        return ""
    kept, removed, added = (diff.count(f"\n{mark}", header, start) for mark in " -+")
    return f"@@ -{int(hunk[1]) + kept + removed} +{int(hunk[2]) + kept + added}\n"
