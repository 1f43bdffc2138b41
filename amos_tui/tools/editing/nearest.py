"""The lines of a file that come nearest to a passage that is not in it."""

from collections import Counter
from collections.abc import Sequence

from amos_tui.tools.editing.line_keys import line_key

MOST_SHOWN = 30
_PROBES, _CANDIDATES, _MARGIN, _LONGEST_SHOWN = 8, 5, 2, 300
_WHOLE_UP_TO = 12  # lines: a file as short as this is shown even if nothing in it is near


def nearest_lines(text: str, quoted: Sequence[str]) -> str:
    """The lines of `text` most like `quoted`, numbered, so the model can copy them without another read."""
    from rapidfuzz import fuzz, process

    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    keys, wanted = [line_key(line[:2000]) for line in lines], [line_key(line[:2000]) for line in quoted]
    scorer = fuzz.ratio if len(wanted) > 1 else fuzz.WRatio  # one line may be part of a longer one
    votes = Counter[int]()
    for at in sorted(range(len(wanted)), key=lambda n: -len(wanted[n]))[:_PROBES]:
        for _, score, index in process.extract(
            wanted[at], keys, scorer=scorer, limit=_CANDIDATES, score_cutoff=60
        ):
            votes[index - at] += round(score**2 * len(wanted[at]))
    if not votes:
        if len(lines) > _WHOLE_UP_TO:
            return "Nothing in it is near. Read it again."
        return f"It holds:\n{_numbered(lines, range(len(lines)))}"
    start = votes.most_common(1)[0][0]
    span = range(max(start, 0), min(start + len(wanted), len(lines)))
    differs = next((n for n in span if wanted[n - start] not in ("", keys[n])), span.start)
    first = max(span.start - _MARGIN, differs - MOST_SHOWN // 2, 0)
    shown = range(first, min(span.stop + _MARGIN, first + MOST_SHOWN, len(lines)))
    return f"The nearest text differs from line {differs + 1} on:\n{_numbered(lines, shown)}"


def _numbered(lines: Sequence[str], shown: range) -> str:
    return "\n".join(
        f"{n + 1}\t{lines[n][:_LONGEST_SHOWN]}{' […]' * (len(lines[n]) > _LONGEST_SHOWN)}" for n in shown
    )
