"""Translating the indentation that a model wrote into that of the file."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise

Reindent = Callable[[str], str | None]  # None: the line would start left of the margin
_USUAL_STEPS = (4, 2, 8, 3)
_SAMPLED_LINES = 2000


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def reindenter(pairs: Sequence[tuple[str, str]], sent: Sequence[str], file: Sequence[str]) -> Reindent | None:
    """A function that maps the model's indentation to the file's.

    `pairs` has each matched line's indentation in both. Returns None if no shift and change of unit explains
    every pair: the model then has the code's structure wrong.
    """
    known = dict(pairs)
    if len(known) != len(set(pairs)):
        return None
    if all(ours == theirs for ours, theirs in pairs):
        return lambda indent: indent
    sample = [indent for _, indent in pairs if indent] or [indent_of(line) for line in file[:_SAMPLED_LINES]]
    tabs = sum("\t" in indent for indent in sample) > sum(indent[:1] == " " for indent in sample)
    sent_step, file_step = _step(sent), _step(file[:_SAMPLED_LINES]) or _USUAL_STEPS[0]
    readings = []
    for step in _USUAL_STEPS:
        unit = step if tabs else file_step
        shifts = {_level(theirs, unit) - _level(ours, step) for ours, theirs in pairs}
        if len(shifts) == 1:
            shift, seen = shifts.pop(), step == sent_step
            likelihood = (seen and not shift, step == unit and not tabs, seen, not shift)
            readings.append((likelihood, step, unit, shift))
    if not readings:
        return None
    _, step, unit, shift = max(readings, key=lambda reading: reading[0])

    def reindent(indent: str) -> str | None:
        if indent in known:
            return known[indent]
        if (columns := round((_level(indent, step) + shift) * unit)) < 0:
            return None
        return "\t" * (columns // unit) + " " * (columns % unit) if tabs else " " * columns

    return reindent


def _level(indent: str, step: int) -> Fraction:
    tabs = indent.count("\t")
    return tabs + Fraction(len(indent) - tabs, step)


def _step(lines: Sequence[str]) -> int | None:
    """The number of spaces by which these lines usually go deeper."""
    widths = [len(indent_of(line)) for line in lines if line.strip() and "\t" not in indent_of(line)]
    steps = Counter(after - before for before, after in pairwise(widths) if after - before in _USUAL_STEPS)
    return max(steps, key=lambda step: (steps[step], -step), default=None)
