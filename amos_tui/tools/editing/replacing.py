"""Replacing a quoted passage. A near miss with exactly one reading is applied, and any other is refused."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

from amos_tui.schema.errors import ToolError
from amos_tui.tools.editing.passages import Lines, MismatchError

NEAR_MISS = "The text matched but for blanks, quotes or accents, and the file's own style was kept."
WITHOUT_NUMBERS = "The line numbers were not taken as part of the text."
MOST_PLACES = 8
_LINE_NUMBER = re.compile(r" *L?(\d{1,9})(?:\t|→|[:|] ?| \| ?|$)")


def replace(text: str, old: str, new: str, everywhere: bool = False) -> tuple[str, list[str]]:
    """Replace `old` with `new`, and return the text with a note for each way the match was inexact.

    LF and CRLF match each other.
    """
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if old == new:
        raise ToolError("old_string and new_string are the same.")
    readings = [(old, new, list[str]())]
    if bare := _without_numbers(old, new):
        readings.append((*bare, [WITHOUT_NUMBERS]))
    for before, after, notes in readings:
        if (changed := _replace_exactly(text, before, after, everywhere)) is not None:
            return changed, notes
        if (changed := _replace_near_miss(text, before, after)) is not None:
            return changed, [*notes, NEAR_MISS]
    raise MismatchError("old_string is not in the file.", text, readings[-1][0].split("\n"))


def places(line_numbers: Iterable[int]) -> str:
    """Line numbers as a phrase, such as "lines 3, 9 and more"."""
    listed = list(islice(line_numbers, MOST_PLACES + 1))
    return f"lines {', '.join(map(str, listed[:MOST_PLACES]))}{' and more' * (len(listed) > MOST_PLACES)}"


def _replace_exactly(text: str, old: str, new: str, everywhere: bool) -> str | None:
    """Replace exact matches, or return None if there is no usable one.

    New lines get the ending of the line where they are put.
    """
    pattern = re.compile(r"\r?\n".join(map(re.escape, old.split("\n"))))
    if not (starts := [found.start() for found in pattern.finditer(text)]):
        return None
    if len(starts) > 1 and not everywhere:
        where = places(text.count("\n", 0, start) + 1 for start in starts)
        raise ToolError(
            f"old_string occurs {len(starts)} times, at {where}. "
            "Include more of its surroundings, or set replace_all."
        )
    new_lines, has_crlf = new.split("\n"), "\r\n" in text
    if len(starts) == 1 and _cuts_indentation(text, starts[0], old, new):
        return None

    def substitute(match: re.Match[str]) -> str:
        if not has_crlf or len(new_lines) == 1:
            return new
        line_end = text.find("\n", match.start())
        line_end = line_end if line_end >= 0 else text.rfind("\n")
        usual = "\r\n" if text[line_end - 1 : line_end] == "\r" else "\n"
        kept = dict(re.findall(r"([^\r\n]*)(\r?\n)", match[0]))  # a mixed file's unchanged lines keep theirs
        return "".join(line + kept.get(line, usual) for line in new_lines[:-1]) + new_lines[-1]

    return pattern.sub(substitute, text)


def _cuts_indentation(text: str, start: int, old: str, new: str) -> bool:
    """Whether one line matches only because it was quoted with a part of its indentation. Taken exactly,
    the lines that follow it in `new` would land too far left."""
    skipped = text[text.rfind("\n", 0, start) + 1 : start]
    if not skipped.isspace() or "\n" in old.rstrip("\n"):
        return False
    depth = len(old) - len(old.lstrip(" \t"))
    # Without any indentation the quotation may just start at the first word, and the rest be as it is meant.
    return depth > 0 and "\n" in new.strip() and new.startswith(old[:depth])


def _replace_near_miss(text: str, old: str, new: str) -> str | None:
    lines = Lines(text)
    unended = not text.endswith("\n") and old.endswith("\n") and new.endswith("\n")
    olds, news = old.split("\n"), new.split("\n")
    matches = list(islice(lines.matches(olds), MOST_PLACES + 1))
    if not matches and unended:  # the file's last line has no ending to match
        olds, news = olds[:-1], news[:-1]
        matches = lines.whole_matches(olds)
    if len(matches) > 1:
        raise ToolError(
            f"old_string is not in the file exactly, and nearly matches at {places(m.first + 1 for m in matches)}. "
            "Copy it exactly, with more of its surroundings."
        )
    if not matches:
        return None
    first = matches[0].first
    return lines.spliced([(first, first + len(olds), lines.rewritten(matches[0], olds, news))])


def _without_numbers(old: str, new: str) -> tuple[str, str] | None:
    """Both texts without the numbers that a file reader puts before lines, if `old` has them in order."""
    found = [_LINE_NUMBER.match(line) for line in old.removesuffix("\n").split("\n")]
    numbers = [int(match[1]) for match in found if match]
    if len(numbers) < len(found) or any(after != before + 1 for before, after in pairwise(numbers)):
        return None
    new_lines = new.split("\n")
    near = range(numbers[0], numbers[-1] + len(new_lines) + 1)
    bare = _stripped(old.split("\n"), near)
    return (bare, _stripped(new_lines, near)) if bare.strip() else None


def _stripped(lines: Sequence[str], numbers: range) -> str:
    found = [_LINE_NUMBER.match(line) for line in lines]
    if not any(match and int(match[1]) in numbers and match[0] != match[1] for match in found):
        return "\n".join(lines)
    return "\n".join(
        line[match.end() :] if match and int(match[1]) in numbers else line
        for line, match in zip(lines, found, strict=True)
    )
