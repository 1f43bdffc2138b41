"""The difference between two texts, as a unified diff."""

import difflib

_DIFF_CONTEXT = 3
_MAX_COMPARED_LINES = 3000  # difflib is quadratic; beyond this a changed range shows as removed, then added


def unified_diff(before: str, after: str) -> str:
    """The hunks of a unified diff, without file headers."""
    old, new = _lines(before), _lines(after)
    shared = min(len(old), len(new))
    head = next((n for n in range(shared) if old[n] != new[n]), shared)
    tail = next((n for n in range(shared - head) if old[-1 - n] != new[-1 - n]), shared - head)
    head, tail = max(0, head - _DIFF_CONTEXT), max(0, tail - _DIFF_CONTEXT)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    hunks: list[str] = []
    for group in _changes(old, new):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        removed, added = _range(head + old_start, head + old_end), _range(head + new_start, head + new_end)
        hunks.append(f"@@ -{removed} +{added} @@")
        for tag, i1, i2, j1, j2 in group:
            hunks += [(" " if tag == "equal" else "-") + line for line in old[i1:i2]]
            hunks += ["+" + line for line in new[j1:j2] if tag != "equal"]
    return "\n".join(line.removesuffix("\r") for line in hunks)


def _range(start: int, end: int) -> str:
    """A line range for a hunk header. An empty range is named by the line before it."""
    return f"{start + (end > start)},{end - start}"


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _changes(old: list[str], new: list[str]) -> list[list[tuple[str, int, int, int, int]]]:
    if max(len(old), len(new)) <= _MAX_COMPARED_LINES:
        return [
            list(group)
            for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_DIFF_CONTEXT)
        ]
    if len(old) == len(new):
        return [[("replace", n, n + 1, n, n + 1)] for n in range(len(old)) if old[n] != new[n]]
    return [[("replace", 0, len(old), 0, len(new))]]
