"""Unified diffs, with line numbers, syntax colours, and the words that changed."""

import difflib
import re
from collections.abc import Sequence

from amos_tui.ui.draw.code import highlighted, syntax_of
from amos_tui.ui.draw.lines import BLANK, Line, between, chop, fit, with_role

LONGEST_COMPARED = 400  # characters in a line
LEAST_ALIKE = 0.5  # below this, marking words would mark nearly all of them
_UNBROKEN = 10**9
_FILE_HEADER = re.compile(r"--- (a/|/dev/null$)|\+\+\+ (b/|/dev/null$)")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_WORDS = re.compile(r"\w+|\s+|.")
_INKS = {"+": ("success", "on-added"), "-": ("error", "on-removed"), " ": ("muted", "")}


def diff_lines(diff: str, width: int, file_name: str = "", *, wrap: bool = True) -> list[Line]:
    """Lay a unified diff out as coloured, numbered lines. `diff` must be displayable already.

    The code's language is that of `file_name`, or of the last file that the diff has named.
    """
    lines: list[Line] = []
    old = new = 1
    digits = max((len(found[2]) + 1 for found in _HUNK.finditer(diff)), default=2)
    body: list[str] = []
    for position, text in enumerate([*diff.split("\n"), None]):
        if text and text[0] in _INKS and not _FILE_HEADER.match(text):
            body.append(text)
            continue
        for mark, code in zip((row[0] for row in body), _coloured(body, file_name), strict=True):
            number = old if mark == "-" else new
            old, new = old + (mark != "+"), new + (mark != "-")
            ink, ground = _INKS[mark]
            for index, piece in enumerate(chop(code, width - digits - 3) if wrap else [code]):
                gutter = (f"{'' if index else number:>{digits}} ", "muted decor"), (f"{mark} ", ink)
                lines.append(with_role(fit((*gutter, *piece), width), ground))
        body = []
        if text is None:
            break
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            if position and new > 1:
                lines.append((("⋮".rjust(digits), "faint decor"),))
        elif _FILE_HEADER.match(text):
            if text[0] == "-" and lines:
                lines.append(BLANK)
            file_name = file_name if text.endswith(" /dev/null") else text[6:]
            lines += chop([(text, "bold")], width)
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


def _coloured(body: Sequence[str], file_name: str) -> list[Line]:
    """Each line of a hunk without its mark, unbroken."""
    code: list[Line] = [((text[1:], "muted" if text[0] == " " else ""),) for text in body]
    if body and (syntax := syntax_of(file_name)):
        for marks in ("- ", "+ "):  # each side is read as the text that it is
            rows = [row for row, text in enumerate(body) if text[0] in marks]
            side = highlighted("\n".join(body[row][1:] for row in rows), syntax, _UNBROKEN)
            for row, line in zip(rows, side, strict=True) if len(rows) == len(side) else ():
                code[row] = line
    for run in re.finditer(r"(-+)(\++)", "".join(text[0] for text in body)):
        for pair in zip(range(*run.span(1)), range(*run.span(2)), strict=False):
            for row, spans in zip(pair, _changed_words(body[pair[0]][1:], body[pair[1]][1:]), strict=True):
                for start, end in spans:
                    before, words, after = between(code[row], start, end)
                    code[row] = (*before, *with_role(words, "bold underline"), *after)
    return code


def _changed_words(old: str, new: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Where each of two lines has words that the other lacks, by character."""
    if max(len(old), len(new)) > LONGEST_COMPARED:
        return [], []
    ours, theirs = _WORDS.findall(old), _WORDS.findall(new)
    matcher = difflib.SequenceMatcher(None, ours, theirs)
    edits = [op for op in matcher.get_opcodes() if op[0] != "equal"] if matcher.ratio() >= LEAST_ALIKE else []

    def span(words: list[str], start: int, end: int) -> tuple[int, int]:
        return len("".join(words[:start])), len("".join(words[:end]))

    return [span(ours, a, b) for _, a, b, _, _ in edits], [span(theirs, c, d) for _, _, _, c, d in edits]
