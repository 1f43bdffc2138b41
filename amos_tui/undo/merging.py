"""Taking one change out of a text that has been edited since, line by line."""

from amos_tui.tools.editing.diffs import differences

_Edit = tuple[int, int, list[bytes]]  # these lines of the common version become those


def merged(common: bytes, one: bytes, other: bytes, *, one_wins: bool = False) -> bytes | None:
    """`common` with the edits of both. None if it is not text, or if they touch the same lines and neither wins."""
    if any(b"\0" in content for content in (common, one, other)):
        return None
    lines = common.splitlines(keepends=True)
    edits = _edits(lines, one)
    others = [edit for edit in _edits(lines, other) if edit not in edits]
    if one_wins:
        others = [
            (a, b, new)
            for a, b, new in others
            if not any((a < d and c < b) or (a, b) == (c, d) for c, d, _ in edits)
        ]
    edits += others
    result: list[bytes] = []
    done, last = 0, (-1, -1)
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        if start < done or (start, end) == last:
            return None
        result += lines[done:start] + new
        done, last = end, (start, end)
    result += lines[done:]
    return b"".join(result) if all(line.endswith((b"\n", b"\r")) for line in result[:-1]) else None


def _edits(lines: list[bytes], changed: bytes) -> list[_Edit]:
    new = changed.splitlines(keepends=True)
    return [(start, end, new[first:last]) for start, end, first, last in differences(lines, new)]
