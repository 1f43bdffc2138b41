"""Changing one member of a file, and no other character of it."""

import difflib
import json
import re
from collections.abc import Sequence

from amos_tui.schema.text import well_formed

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def with_member(text: str, path: Sequence[str], new: object) -> str:
    """`text` with the member at `path` set to `new`.

    `text` must be valid JSON, in which all of `path` but its last step exists.
    """
    start, end = text.index("{"), len(text)
    for name in path:
        opening, spans = start, _members(text, start)
        if name not in spans:
            end = max(end for _, end in spans.values())
            lead = text[opening + 1 : _skip(text, opening + 1)]
            added = f"{text[:end]},{lead}{json.dumps(name)}: null{text[end:]}"
            return with_member(added, path, new)
        start, end = spans[name]
    line = text[text.rfind("\n", 0, start) + 1 : start]
    newline = ("\r\n" if "\r\n" in text else "\n") + line[: len(line) - len(line.lstrip())]
    written = well_formed(json.dumps(new, indent=2, ensure_ascii=False)).replace("\n", newline)
    return text[:start] + written + text[end:]


def difference(old: str, new: str) -> str:
    """A diff of two files' JSON content that ignores formatting, and splits a prompt into its lines."""

    def lines(text: str) -> list[str]:
        return re.split(r"\n|(?<=\\n)", json.dumps(json.loads(text), indent=2, ensure_ascii=False))

    return "\n".join(difflib.unified_diff(lines(old), lines(new), "a/worker", "b/worker", n=1, lineterm=""))


def _members(text: str, opening: int) -> dict[str, tuple[int, int]]:
    """Where the value of each member of the object at `opening` starts and ends."""
    spans, at = {}, _skip(text, opening + 1)
    while text[at] != "}":
        name, at = _DECODER.raw_decode(text, at)
        _, end = _DECODER.raw_decode(text, start := _skip(text, at))
        spans[name], at = (start, end), _skip(text, end)
    return spans


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    assert gap
    return gap.end()
