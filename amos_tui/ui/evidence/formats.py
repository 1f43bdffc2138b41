"""The best way to show a record's content."""

import re

from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.jsontext import JsonError, from_json

MAX_REFORMATTED = 2_000_000
_SUFFIX = re.compile(r"\S*\.(\w{1,10})(?![\w/])")
_DIFF = re.compile(r"diff --git |--- .*\n\+\+\+ ")


def indented(text: str) -> str | None:
    """Indent one-line JSON, or return None. Its numbers and strings stay exactly as they were written."""
    if len(text) > MAX_REFORMATTED or text.lstrip()[:1] not in ("{", "[") or "\n" in text.strip():
        return None
    try:
        from_json(text)
    except JsonError:
        return None
    depth = 0

    def space(token: re.Match[str]) -> str:
        nonlocal depth
        mark = token[0]
        depth += (mark in ("{", "[")) - (mark in ("}", "]"))
        line = "\n" + "  " * min(depth, 20)
        if mark in ("{", "[", ","):
            return mark + line
        if mark in ("}", "]"):
            return line + mark
        return ": " if mark == ":" else mark.strip()

    return re.sub(r'"(?:[^"\\]+|\\.)*"|\{\}|\[\]|[{}\[\],:]|\s+', space, text)


def syntax_of(record: EvidenceRecord, text: str) -> str | None:
    if _DIFF.match(text):
        return "diff"
    if record.tool in ("read_file", "attachment") and (suffix := _SUFFIX.match(record.summary)):
        return suffix[1].lower()  # most of Pygments' names are suffixes too
    if text[:100].lstrip().startswith(("{", "[\n", "[{")):
        return "json"
    return "markdown" if record.tool.startswith("web_") or record.tool == "context" else None
