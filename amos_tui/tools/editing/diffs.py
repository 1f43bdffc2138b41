"""The difference between two texts, as ranges of lines or as a unified diff."""

import difflib
from collections.abc import Hashable, Sequence

_DIFF_CONTEXT = 3
_MAX_COMPARED_LINES = 3000  # difflib gives the more readable result, but is quadratic
_MAX_ALIGNED_LINES = 30_000  # beyond this a changed range shows as removed, then added
Range = tuple[int, int, int, int]  # old lines from and to, and the new lines that take their place


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Range]:
    """The ranges in which two lists of lines differ, in order."""
    shared = min(len(old), len(new))
    head = next((n for n in range(shared) if old[n] != new[n]), shared)
    tail = next((n for n in range(shared - head) if old[-1 - n] != new[-1 - n]), shared - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    return [(head + a, head + b, head + c, head + d) for a, b, c, d in _ranges(old, new)]


def hunks_of(ranges: Sequence[Range]) -> list[list[Range]]:
    """Group the ranges that lie so close that a diff shows them as one hunk."""
    hunks: list[list[Range]] = []
    for each in ranges:
        if not hunks or each[0] - hunks[-1][-1][1] > 2 * _DIFF_CONTEXT:
            hunks.append([])
        hunks[-1].append(each)
    return hunks


def hunk_text(old: Sequence[str], new: Sequence[str], hunk: Sequence[Range]) -> str:
    """One hunk of a unified diff. The lines are given without their line feeds."""
    lead, trail = min(hunk[0][0], _DIFF_CONTEXT), min(len(old) - hunk[-1][1], _DIFF_CONTEXT)
    at = hunk[0][0] - lead
    lines = [f"@@ -{_span(at, hunk[-1][1] + trail)} +{_span(hunk[0][2] - lead, hunk[-1][3] + trail)} @@"]
    for start, end, first, last in hunk:
        lines += [" " + line for line in old[at:start]]
        lines += ["-" + line for line in old[start:end]]
        lines += ["+" + line for line in new[first:last]]
        at = end
    lines += [" " + line for line in old[at : at + trail]]
    return "\n".join(line.removesuffix("\r") for line in lines)


def unified_diff(before: str, after: str) -> str:
    """The hunks of a unified diff, without file headers."""
    old, new = _lines(before), _lines(after)
    return "\n".join(hunk_text(old, new, hunk) for hunk in hunks_of(differences(old, new)))


def _span(start: int, end: int) -> str:
    """A line range for a hunk header. An empty range is named by the line before it."""
    return f"{start + (end > start)},{end - start}"


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _ranges(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Range]:
    longest = max(len(old), len(new))
    if longest <= _MAX_COMPARED_LINES or not (old and new):
        return [op[1:] for op in difflib.SequenceMatcher(None, old, new).get_opcodes() if op[0] != "equal"]
    if longest > _MAX_ALIGNED_LINES:
        if len(old) == len(new):
            return [(n, n + 1, n, n + 1) for n in range(len(old)) if old[n] != new[n]]
        return [(0, len(old), 0, len(new))]
    from rapidfuzz.distance import Levenshtein

    ranges, (start, first) = [], (0, 0)
    for block in Levenshtein.editops(old, new).as_matching_blocks():
        if (block.a, block.b) != (start, first):
            ranges.append((start, block.a, first, block.b))
        start, first = block.a + block.size, block.b + block.size
    return ranges
