"""Measuring, cutting and wrapping styled lines.

A line is a tuple of `(text, role)` spans. A role is one or more names from `painter.py`.
"""

import re
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from amos_tui.schema.text import displayable

Span = tuple[str, str]
Line = tuple[Span, ...]
BLANK: Line = ()
MARK_ROLES = {"✓": "success", "✗": "error", "?": "warning", "⊘": "muted", "→": "primary"}  # by `Outcome.mark`
PAGE_CHARACTERS = 6000
_WORDS = re.compile(r"\n| +|[^ \n]+")
# Where code may break, best first: after a space, after a bracket or separator, and at the edge of a name.
_BREAKS = tuple(map(re.compile, (r".* (?=\S)", r".*[(\[{,;/|&](?=.)", r".*\w(?=[^\w\"'])", r".*\W(?=\w)")))


def cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def width_of(line: Iterable[Span]) -> int:
    return sum(cells(text) for text, _ in line)


def text_of(line: Iterable[Span]) -> str:
    return "".join(text for text, _ in line)


def with_role(line: Iterable[Span], role: str) -> Line:
    return tuple((text, sys.intern(f"{own} {role}")) for text, own in line)


def clip(line: Iterable[Span], width: int) -> Line:
    """Cut a line to at most `width` cells, ending in an ellipsis if anything was cut."""
    spans = tuple(line)
    if width_of(spans) <= width:
        return spans
    kept: list[Span] = []
    room = width - 1
    for text, role in spans:
        if cells(text) > room:
            return (*kept, (set_cell_size(text[: room * 8], room) + "…", role)) if room >= 0 else ()
        kept.append((text, role))
        room -= cells(text)
    return tuple(kept)


def fit(line: Iterable[Span], width: int, role: str = "") -> Line:
    """Cut or pad a line to exactly `width` cells."""
    spans = clip(line, width)
    return (*spans, (" " * (width - width_of(spans)), role))


def spread(left: Iterable[Span], right: Sequence[Span], width: int) -> Line:
    """Make one line with `right` at the right edge. `left` is cut if both do not fit."""
    right = clip(right, width)
    room = width - width_of(right)
    return (*fit(clip(left, room - 1), room), *right) if right else clip(left, width)


def wrap(spans: Iterable[Span], width: int) -> list[Line]:
    """Break at spaces and newlines, and inside a word only if it is wider than a line."""
    width = max(width, 2)
    lines: list[list[Span]] = [[]]
    used = 0
    for text, role in spans:
        run = ""
        for word in _WORDS.findall(text):
            size = cells(word)
            if word != "\n" and used + size <= width:
                run, used = run + word, used + size
                continue
            begun = () if run or word.isspace() else _take_last_word(lines[-1], width - size)
            lines[-1].append((run.rstrip(" "), role))
            if word.isspace():
                lines.append([])
                run, used = "", 0
                continue
            *whole, run = _pieces(word, width, width) if size > width else [word]
            if not used:
                lines.pop()
            lines += [*([(piece, role)] for piece in whole), [*begun]]
            used = width_of(begun) + cells(run)
        lines[-1].append((run, role))
    return [tuple(span for span in line if span[0]) for line in lines]


def _take_last_word(line: list[Span], room: int) -> Line:
    """Remove and return the start of a word that goes on in another role, if it fits in `room`."""
    if not (start := text_of(line).rfind(" ") + 1):
        return ()
    before, word, _ = between(tuple(line), start, -1)
    if width_of(word) > room:
        return ()
    line[:] = before
    return word


def chop(spans: Iterable[Span], width: int, *, indented: bool = False) -> list[Line]:
    """Break at newlines and between tokens, keeping every space: for code.

    With `indented`, the rest of a long line stands further in than its start.
    """
    width = max(width, 2)
    lines: list[Line] = []
    line: list[Span] = []
    used = 0
    for text, role in (*spans, ("\n", "")):
        for index, part in enumerate(text.split("\n")):
            if index:
                lines += _broken(line, width, indented) if used > width else [tuple(line)]
                line, used = [], 0
            if part:
                line.append((part, role))
                used += cells(part)
    return lines


def _broken(line: list[Span], width: int, indented: bool) -> list[Line]:
    text = text_of(line)
    indent = min(len(text) - len(text.lstrip(" ")) + 2, width // 3) if indented else 0
    lines: list[Line] = []
    spans, (rest, role) = iter(line), ("", "")
    for piece in _pieces(text, width, width - indent):
        row, wanted = [(" " * indent, "decor")] if lines and indent else [], len(piece)
        while wanted:
            if not rest:
                rest, role = next(spans)
            row.append((taken := rest[:wanted], role))
            rest, wanted = rest[wanted:], wanted - len(taken)
        lines.append(tuple(row))
    return lines


def _pieces(text: str, first: int, later: int) -> list[str]:
    """Cut a line of code to fit `first` cells and then `later`, inside a token only if that is wider."""
    pieces, at, room = [], 0, first
    while at < len(text):
        near = text[at : at + room + 1]
        end = min(room, len(near)) if near.isascii() else _fitting(text[at : at + room * 8], room)
        near = text[at : at + end + 1]
        if at + end < len(text) and not near.isalnum():
            cuts = (found.end() for place in _BREAKS if (found := place.match(near, 0, end + 1)))
            end = next((cut for cut in cuts if cut > end // 2), None) or _before_last_token(near, end)
        pieces.append(near[:end])
        at, room = at + end, later
    return pieces


def _fitting(text: str, room: int) -> int:
    """How many characters fit in `room` cells. It measures no more of them than it must, which is slow."""
    for count in (room // 2 + 8, room + 8, len(text)):
        if len(pieces := chop_cells(text[:count], room)) > 1:
            break
    return len(pieces[0]) or 1


def _before_last_token(text: str, end: int) -> int:
    found = _BREAKS[-1].match(text, 0, end + 1)
    return found.end() if found and text[end : end + 1].isascii() and found[0].strip() else end


def paragraph(text: str, role: str, width: int) -> list[Line]:
    """Wrap untrusted text, after making it safe to display."""
    return wrap([(displayable(text), role)], width)


def page_starts(text: str, *, whole_lines: bool = False) -> list[int]:
    """The offsets at which to cut a long text into pages that are quick to lay out.

    Cuts fall at line breaks where possible.
    """
    starts = [0]
    while len(text) - starts[-1] > PAGE_CHARACTERS:
        end = starts[-1] + PAGE_CHARACTERS
        cut = text.rfind("\n", starts[-1], end) + 1 or (text.find("\n", end) + 1 if whole_lines else end)
        if not 0 < cut < len(text):
            break
        starts.append(cut)
    return starts


def hang(lines: Sequence[Line], first: Span, rest: Span | None = None) -> list[Line]:
    """Put `first` before the first line, and `rest`, or as many spaces, before the others."""
    rest = rest or (" " * cells(first[0]), first[1])
    return [(rest if index else first, *line) for index, line in enumerate(lines)]


def bar(share: float, width: int) -> str:
    """A bar of up to `width` cells, in eighths. Anything above zero shows."""
    eighths = max(round(min(share, 1) * width * 8), share > 0)
    return "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()


def divider(width: int, role: str = "faint") -> Line:
    return (("─" * width, role),)


def tab_strip(names: Iterable[str], current: int) -> Line:
    """Draw a row of tab names, numbered from 1 like the keys that choose them."""
    spans: list[Span] = []
    for index, name in enumerate(names):
        role = "primary bold reverse" if index == current else "muted on-surface"
        spans += [(f" {index + 1} {name} ", role), (" ", "")]
    return tuple(spans[:-1])


def between(line: Line, start: int, end: int) -> tuple[Line, Line, Line]:
    """The spans before, between and after two character positions. An `end` of -1 is the end of the line."""
    parts: tuple[list[Span], ...] = ([], [], [])
    at = 0
    for text, role in line:
        low, high = max(0, start - at), len(text) if end < 0 else max(0, end - at)
        for part, piece in zip(parts, (text[:low], text[low:high], text[max(low, high) :]), strict=True):
            if piece:
                part.append((piece, role))
        at += len(text)
    return tuple(parts[0]), tuple(parts[1]), tuple(parts[2])


def marked(line: Line, words: Sequence[str]) -> Line:
    """Highlight every occurrence of these words in a line, ignoring case."""
    if words := [word for word in words if word]:
        for found in re.finditer("|".join(map(re.escape, words)), text_of(line), re.IGNORECASE):
            before, match, after = between(line, *found.span())
            line = (*before, *with_role(match, "on-match bold underline"), *after)
    return line
