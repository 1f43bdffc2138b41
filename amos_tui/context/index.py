"""The short list that stays in the window for what has moved to evidence whole."""

import re
from collections.abc import Sequence

from amos_tui.context.revision import Revision
from amos_tui.context.stubs import receipt_lines
from amos_tui.schema.messages import Message
from amos_tui.schema.text import one_line
from amos_tui.schema.window import Item

INDEX_ID = -1
_INDEX_HEADING = "Earlier parts of this conversation moved to evidence. Find anything with evidence_search."


def extend_index(revision: Revision, moved: Sequence[Item]) -> None:
    """Add lines to the index for the items that moved to evidence.

    When it is full, lines about steps go first: what the user asked for is the better clue.
    """
    index = revision.items.get(INDEX_ID)
    lines = index.message.text.split("\n")[2:-1] if index else []
    where = f"e{revision.archive_number}"
    lines += [f"{where}: the user said “{one_line(i.message.text, 70)}”" for i in moved if i.kind == "user"]
    if ids := [found[0] for line in receipt_lines(moved) if (found := re.match(r"e\d+", line))]:
        lines.append(f"{where}: your steps with results {ids[0]} to {ids[-1]}")
    if (answers := f"{where}: your earlier answers") not in lines and any(i.kind == "answer" for i in moved):
        lines.append(answers)
    while len(lines) > max(3, min(40, revision.budget.capacity // 1500)):
        lines.remove(next((line for line in lines[:-1] if not line.endswith("”")), lines[0]))
    message = Message(role="user", text="\n".join(["<amos-index>", _INDEX_HEADING, *lines, "</amos-index>"]))
    revision.rewrite(index or Item(id=INDEX_ID, kind="index", message=message, estimate=0), message)
