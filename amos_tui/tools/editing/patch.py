"""The patch format that GPT models are trained on, from `*** Begin Patch` to `*** End Patch`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from amos_tui.schema.errors import BadCallError, ToolError
from amos_tui.tools.editing.line_keys import line_key
from amos_tui.tools.editing.passages import Lines, Match, MismatchError
from amos_tui.tools.editing.replacing import NEAR_MISS, places

BEGIN, END = "*** Begin Patch", "*** End Patch"
FORMAT = (
    f"{BEGIN}\n*** Update File: a.py\n@@ def enclosing():\n context\n-old\n+new\n"
    f"*** Add File: b.py\n+line\n*** Delete File: c.py\n{END}"
)
_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: *(.+)")
_MOVE = re.compile(r"\*\*\* Move to: *(.+)")
_ANCHOR = re.compile(r"@@(?: *-\d[\d,]* \+\d[\d,]* *@@.*|(.*?)(?: @@)?)")  # git's numbers are not trusted
_WRAPPED = re.compile(r"(?s)\s*(?:<<-?\s*['\"]?(\w+)['\"]?|```\w*)\n(.*)\n(?:\1|```)\s*")


@dataclass
class Hunk:
    """One change within a file. `old` and `new` both include the context lines."""

    anchors: list[str] = field(default_factory=list)  # lines that come before it, outermost first
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False


@dataclass
class FilePatch:
    """The part of a patch that adds, updates or deletes one file."""

    kind: Literal["Add", "Update", "Delete"]
    path: str
    move_to: str = ""
    hunks: list[Hunk] = field(default_factory=list)


def parse_patch(text: str) -> list[FilePatch]:
    text = text.replace("\r\n", "\n")
    lines = (found[2] if (found := _WRAPPED.fullmatch(text)) else text).strip().split("\n")
    if lines[0].strip() != BEGIN or lines[-1].strip() != END:
        raise _malformed(f"It must start with {BEGIN} and end with {END}")
    files: list[tuple[FilePatch, list[str]]] = []
    for line in lines[1:-1]:
        if header := _FILE.fullmatch(line.rstrip()):
            kind: Literal["Add", "Update", "Delete"] = header[1]  # type: ignore[assignment]
            files.append((FilePatch(kind, header[2]), []))
        elif files:
            files[-1][1].append(line)
        elif line.strip():
            raise _malformed(f"{line[:80]!r} comes before any file")
    if not files:
        raise _malformed("It names no file")
    for patch, body in files:
        _read_body(patch, body)
    return [patch for patch, _ in files]


def _read_body(patch: FilePatch, body: list[str]) -> None:
    while body and body[-1] in ("", END, BEGIN):
        body.pop()
    marks = {"Add": "+", "Update": "+- ", "Delete": ""}[patch.kind]
    hunks = [Hunk()]
    for line in body:
        hunk = hunks[-1]
        if patch.kind == "Update" and (move := _MOVE.fullmatch(line.rstrip())):
            patch.move_to = move[1]
        elif patch.kind == "Update" and (anchor := _ANCHOR.fullmatch(line.rstrip())):
            if hunk.old or hunk.new:
                hunks.append(Hunk())
            hunks[-1].anchors += filter(str.strip, [anchor[1] or ""])
        elif line.rstrip() == "*** End of File":
            hunk.at_end = True
        elif line[:1] in marks:  # an empty line has lost its mark
            hunk.old += [line[1:]] * (line[:1] != "+")
            hunk.new += [line[1:]] * (line[:1] != "-")
        elif not line.startswith("\\ No newline"):
            raise _malformed(f"In {patch.path}, {line[:80]!r} does not start as a line there must")
    patch.hunks = [hunk for hunk in hunks if hunk.old or hunk.new]
    if patch.kind == "Update" and not (patch.hunks or patch.move_to):
        raise _malformed(f"It changes nothing in {patch.path}")


def _malformed(problem: str) -> BadCallError:
    return BadCallError(f"The patch is malformed. {problem}. The format is:\n{FORMAT}")


def apply_hunks(text: str, hunks: Sequence[Hunk]) -> tuple[str, list[str]]:
    """Apply hunks, and return the new text with a note if any matched inexactly.

    A file without a final line ending stays without one.
    """
    last_ending = Lines(text).ending_near(-1) if text and not text.endswith("\n") else ""
    lines, cursor, notes = Lines(text + last_ending), 0, []
    changes: list[tuple[int, int, Sequence[tuple[str, str]]]] = []
    for number, hunk in enumerate(hunks):
        after_anchors = _past_anchors(lines, hunk, cursor)
        if hunk.old:
            twins = sum(later.old == hunk.old and not later.anchors for later in hunks[number:])
            match = _only_match(lines, hunk, after_anchors, cursor, twins)
            start, cursor = match.first, match.first + len(hunk.old)
            changes.append((start, cursor, lines.rewritten(match, hunk.old, hunk.new)))
            notes += [NEAR_MISS] * (lines.bodies[start:cursor] != hunk.old)
        else:
            if hunk.anchors and after_anchors is None:
                raise MismatchError("The line after @@ is not in the file.", text, hunk.anchors[-1:])
            at = len(lines.bodies) - 1 if hunk.at_end or after_anchors is None else after_anchors
            changes.append((at, at, [(line, lines.ending_near(at)) for line in hunk.new]))
    changes.sort(key=lambda change: change[:2])
    if any(later[0] < earlier[1] for earlier, later in zip(changes, changes[1:], strict=False)):  # noqa: RUF007
        raise ToolError("Two hunks cover the same lines. Join them into one.")
    return lines.spliced(changes).removesuffix(last_ending), notes[:1]


def _past_anchors(lines: Lines, hunk: Hunk, cursor: int) -> int | None:
    """The index of the line after the hunk's last anchor. None if it has none, or one is not there."""
    for start in (cursor, 0) if hunk.anchors else ():
        at: int | None = start
        for anchor in map(line_key, hunk.anchors):
            rest = range(at or 0, len(lines.keys) if at is not None else 0)
            exact = next((n + 1 for n in rest if lines.keys[n] == anchor), None)
            at = exact or next((n + 1 for n in rest if lines.keys[n].startswith(anchor)), None)
        if at is not None:
            return at
    return None


def _only_match(lines: Lines, hunk: Hunk, after_anchors: int | None, cursor: int, twins: int) -> Match:
    """The one place where a hunk applies.

    Hunks come in order, so a match after the previous hunk is preferred to one elsewhere.
    """
    count = len(lines.bodies) - 1
    matches = [match for match in lines.whole_matches(hunk.old) if match.first + len(hunk.old) <= count]
    if hunk.at_end:
        matches = [match for match in matches if match.first + len(hunk.old) == count] or matches
    if after_anchors is None:
        matches = [match for match in matches if match.first >= cursor] or matches
    else:  # the anchor may be the first line of the context too
        matches = [match for match in matches if match.first >= after_anchors - 1]
    matches = [m for m in matches if lines.bodies[m.first : m.first + len(hunk.old)] == hunk.old] or matches
    if not matches:
        raise MismatchError("A hunk's old lines are not in the file.", lines.text, hunk.old)
    if len(matches) > 1 and after_anchors is None and len(matches) != twins:
        raise ToolError(
            f"A hunk fits at {places(match.first + 1 for match in matches)}. "
            "Give it more context, or name its function after @@."
        )
    return matches[0]
