"""A file tool's unified diff, as the old and new texts that an editor compares."""

import re
from collections.abc import Iterator

from acp import schema

from amos_tui.masking.file_values import masked_diff
from amos_tui.tools.workspace import Workspace

_HEADERS = re.compile(r"(?m)^--- (?:a/(.*)|/dev/null)\n\+\+\+ (?:b/(.*)|/dev/null)$")
_HUNK = re.compile(r"(?m)^@@ -(\d+),\d+ \+(\d+),\d+ @@.*\n")
Edit = tuple[schema.FileEditToolCallContent, schema.ToolCallLocation]


def edits_in(diff: str, name: str, workspace: Workspace) -> Iterator[Edit]:
    """Each hunk, and where it is. The diff of a single file has no headers, so `name` says which it is.

    Hunks are sent instead of whole files because they are what is stored, so a replay shows the same.
    """
    files = [(name, diff)]
    if _HEADERS.match(diff):
        parts = _HEADERS.split(diff)[1:]
        files = [(parts[at + 1] or parts[at] or name, parts[at + 2]) for at in range(0, len(parts), 3)]
    for given, hunks in files:
        path = workspace.resolve(given)
        parts = _HUNK.split(masked_diff(hunks) if workspace.is_secret(path) else hunks)[1:]
        for old_start, new_start, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            old = None if old_start == "0" else _side(body, "-")
            yield (
                schema.FileEditToolCallContent(path=str(path), old_text=old, new_text=_side(body, "+")),
                schema.ToolCallLocation(path=str(path), line=max(1, int(new_start))),
            )


def _side(hunk: str, mark: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.split("\n") if line.startswith((" ", mark)))
