"""Unified diffs, with line numbers, syntax colours, and the words that changed."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence

from amos_tui.schema.text import displayable
from amos_tui.ui.draw.code import highlighted, syntax_of
from amos_tui.ui.draw.lines import BLANK, Line, between, chop, fit, with_role
from amos_tui.ui.draw.links import Link, Place

LONGEST_COMPARED = 400  # characters in a line
LEAST_ALIKE = 0.5  # below this, marking words would mark nearly all of them
MOST_SKIPPED = 8  # lines, in looking for the one that took the place of another
_NAMES = re.compile(r"\w+")
_UNBROKEN = 10**9
_FILE_HEADER = re.compile(r"--- (a/|/dev/null$)|\+\+\+ (b/|/dev/null$)")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_WORDS = re.compile(r"\w+|\s+|[-+*/<>=!&|]+|.")
_INKS = {"+": ("success", "on-added"), "-": ("error", "on-removed"), " ": ("muted", "")}
_CHANGED_WORDS = {"+": "added-word", "-": "removed-word"}


def diff_lines(diff: str, width: int, file_name: str = "") -> list[Line]:
    """Lay a unified diff out as coloured, numbered lines. `diff` must be displayable already.

    The code's language is that of `file_name`, or of the last file that the diff has named.
    """
    return [line for lines in diff_parts(diff, width, file_name) for line in lines]


def diff_parts(diff: str, width: int, file_name: str = "") -> list[list[Line]]:
    """Like `diff_lines`, with a list for each line of the diff: a long one wraps, and a header may not show."""
    parts: list[list[Line]] = []
    old = new = 1
    digits = max((len(found[2]) + 1 for found in _HUNK.finditer(diff)), default=2)
    body: list[str] = []
    texts = diff.split("\n")
    for position, text in enumerate([*texts, None]):
        if text and text[0] in _INKS and not _FILE_HEADER.match(text):
            body.append(text)
            continue
        for mark, code in zip((row[0] for row in body), _coloured(body, file_name), strict=True):
            ink, ground = _INKS[mark]
            number = Link(f"{old if mark == '-' else new:>{digits}} ", Place(file_name, new))
            first = (number, "muted decor"), (f"{mark} ", ink)
            later = (" " * len(number), "decor"), first[1]
            pieces = enumerate(chop(code, width - len(number) - 2, indented=True))
            parts.append(
                [_on((*(later if index else first), *piece), ground, width) for index, piece in pieces]
            )
            old, new = old + (mark != "+"), new + (mark != "-")
        body = []
        if text is None:
            break
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            follows = position and new > 1 and not _names_a_file(texts, position - 2)
            parts.append([(("⋮".rjust(digits), "faint decor"),)] if follows else [])
        elif _names_a_file(texts, position):
            parts.append([BLANK] if parts else [])
        elif _FILE_HEADER.match(text):
            file_name = file_name if text.endswith(" /dev/null") else text[6:]
            paired = _names_a_file(texts, position - 1)
            parts.append(
                _heading(texts[position - 1], text, width) if paired else chop([(text, "bold")], width)
            )
        else:
            parts.append(chop([(text, "muted")], width))
    return parts


def first_changed_line(diff: str) -> int:
    """The number of the first line that a diff adds or removes, in the file as it is now, or 0."""
    found = re.search(rf"(?m)^{_HUNK.pattern}.*\n((?: .*\n)*)", diff)
    return int(found[2]) + found[3].count("\n") if found else 0


def diff_page(diff: str, start: int, end: int, width: int, file_name: str = "") -> list[Line]:
    """Lay out some whole lines of any diff, with the line numbers and the language that they have in it."""
    if (header := diff.rfind("\n+++ b/", 0, start)) >= 0:
        file_name = displayable(diff[header + len("\n+++ b/") : diff.find("\n", header + 1)])
    part = displayable(diff[start:end]).removesuffix("\n")
    return diff_lines(_hunk_header_at(diff, start) + part, width, file_name)


def _hunk_header_at(diff: str, start: int) -> str:
    """The hunk header to put before the part of `diff` from `start`, so that it keeps its line numbers."""
    header = diff.rfind("\n@@ -", 0, start) + 1
    if not start or not (hunk := _HUNK.match(diff, header)):
        return ""
    kept, removed, added = (diff.count(f"\n{mark}", header, start) for mark in " -+")
    return f"@@ -{int(hunk[1]) + kept + removed} +{int(hunk[2]) + kept + added}\n"


def _names_a_file(texts: Sequence[str], at: int) -> bool:
    """Whether the two lines of a file's header start here."""
    pair = texts[at : at + 2] if at >= 0 else ()
    return [text[0] for text in pair if _FILE_HEADER.match(text)] == ["-", "+"]


def _heading(before: str, after: str, width: int) -> list[Line]:
    old, new = ("" if text[4:] == "/dev/null" else text[6:] for text in (before, after))
    note = "deleted" if not new else "new file" if not old else f"was {old}" if old != new else ""
    lines = chop([(new or old, "link bold" if new else "bold"), (note and f" · {note}", "muted")], width)
    return [
        tuple((Link(text, Place(new)) if "link" in role else text, role) for text, role in line)
        for line in lines
    ]


def _on(line: Line, ground: str, width: int) -> Line:
    """Fill a line with a background, which the changed words stand out from."""
    return fit(((text, f"{ground} {role}") for text, role in line), width, ground) if ground else line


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
        for pair in _pairs(body, range(*run.span(1)), range(*run.span(2))):
            for row, spans in zip(pair, _changed_words(body[pair[0]][1:], body[pair[1]][1:]), strict=True):
                for start, end in spans:
                    before, words, after = between(code[row], start, end)
                    code[row] = (*before, *with_role(words, _CHANGED_WORDS[body[row][0]]), *after)
    return code


def _pairs(body: Sequence[str], removed: range, added: range) -> Iterator[tuple[int, int]]:
    """Each removed line with the added one that took its place: in order, past lines that are only on one side."""
    fewer, more = sorted((removed, added), key=len)
    spare, skipped = len(more) - len(fewer), 0
    for index, row in enumerate(fewer):
        if spare > skipped:
            words = set(_NAMES.findall(body[row][:LONGEST_COMPARED]))
            near = more[index + skipped : index + min(spare, skipped + MOST_SKIPPED) + 1]
            shared = [len(words.intersection(_NAMES.findall(body[n][:LONGEST_COMPARED]))) for n in near]
            skipped += shared.index(max(shared))
        other = more[index + skipped]
        yield min(row, other), max(row, other)


def _changed_words(old: str, new: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Where each of two lines has words that the other lacks, by character."""
    if max(len(old), len(new)) > LONGEST_COMPARED:
        return [], []
    ours, theirs = _WORDS.findall(old), _WORDS.findall(new)
    matcher = difflib.SequenceMatcher(None, ours, theirs)
    edits = [op for op in matcher.get_opcodes() if op[0] != "equal"] if matcher.ratio() >= LEAST_ALIKE else []

    def spans(words: list[str], ranges: Iterable[Sequence[int]]) -> list[tuple[int, int]]:
        found: list[tuple[int, int]] = []
        for start, end in ranges:
            if start < end:  # changes with only a space between them read as one
                joins = found and not "".join(words[found[-1][1] : start]).strip()
                found.append((found.pop()[0] if joins else start, end))
        return [(len("".join(words[:start])), len("".join(words[:end]))) for start, end in found]

    return spans(ours, (op[1:3] for op in edits)), spans(theirs, (op[3:] for op in edits))
