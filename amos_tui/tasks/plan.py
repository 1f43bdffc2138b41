"""Turning a plan into notes to pin."""

import re
from typing import cast, get_args

from amos_tui.schema.tasks import Category

_ITEM = re.compile(r" ?(?:#+ +|\*\*)?(?:\d{1,3}[.)]|[-*+•]) +(?:\[[ xX]\] +)?")
_NUMBERED = re.compile(r" ?(?:#+ +|\*\*)?\d{1,3}[.)] +")
_CATEGORY = re.compile(rf"({'|'.join(get_args(Category))}): *", re.IGNORECASE)


def draft(answer: str) -> str:
    """A line for each step of the answer's list, for the user to edit. Without a list, its lines."""
    lines = [line.rstrip() for line in answer.splitlines() if line.strip()]
    marker = _NUMBERED if any(map(_NUMBERED.match, lines)) else _ITEM
    steps: list[str] = []
    in_step = False
    for line in lines:
        if found := marker.match(line):
            steps.append(line[found.end() :])
            in_step = True
        elif in_step := in_step and (line[0].isspace() or bool(_ITEM.match(line))):
            steps[-1] += f" {line.strip()}"
    return "\n".join(f"objective: {_plain(step)}" for step in steps or lines)


def _plain(step: str) -> str:
    """Remove bold marks, except inside code."""
    return re.sub(r"(`[^`]*`)|\*\*", lambda found: found[1] or "", step)


def notes_of(text: str) -> list[tuple[Category, str]]:
    """Parse a note from each line.

    A line is an objective unless it starts with another category and a colon.
    """
    notes = []
    for line in map(str.strip, text.splitlines()):
        line = line[item.end() :] if (item := _ITEM.match(line)) else line
        named = _CATEGORY.match(line)
        if words := line[named.end() :] if named else line:
            notes.append((cast(Category, named[1].lower() if named else "objective"), words))
    return notes
