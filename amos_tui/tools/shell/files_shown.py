"""Which files a command showed the model, judged by their text and not by the command's words."""

from collections.abc import Iterable
from pathlib import Path

from amos_tui.schema.errors import ToolError
from amos_tui.schema.outcomes import LineRange
from amos_tui.state.files import NO_LINES
from amos_tui.tools.disk import digest_of, read_bytes

LARGEST_FILE = 1_000_000


def files_shown(files: Iterable[Path], shown: bytes) -> tuple[dict[str, str], dict[str, LineRange]]:
    """The digest of each file whose lines are in `shown`, and those of which only some are. It blocks."""
    seen, in_part = {}, {}
    printed = {line.strip() for line in shown.splitlines()}
    printed |= {line.partition(b"\t")[2].strip() for line in printed}  # after a line number
    for path in files:
        try:
            data = read_bytes(path, LARGEST_FILE)
        except (ToolError, OSError):
            continue
        lines = {line.strip() for line in (data or b"").splitlines()} - {b""}
        whole = bool(data and (data in shown or lines <= printed))
        if data and (whole or lines & printed):
            seen[str(path)] = digest_of(data)
            if not whole:
                in_part[str(path)] = NO_LINES
    return seen, in_part
