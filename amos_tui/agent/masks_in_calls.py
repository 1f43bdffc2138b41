"""Keeping a mask from being written, run or searched for, in this launch or any later one."""

import re

from amos_tui.masking.secrets import MASK
from amos_tui.schema.errors import RefusedError
from amos_tui.schema.messages import ToolCall
from amos_tui.tools.tool import Action, Tool

_LOOKS_UP = ("bash", "grep", "glob", "read_file", "evidence_search", "web_search")


def mask_in(call: ToolCall) -> str | None:
    """A mask in the call's arguments, also one that is quoted for a shell or a regular expression."""
    plain = str(call.parsed() or call.arguments) if "masked" in call.arguments else ""
    return found[0] if (found := MASK.search(re.sub(r"\\+(?=[\[\]:_.-])", "", plain))) else None


def advice_on(mask: str) -> str:
    return f"{mask} stands for a secret, and is not its text. Leave that part untouched, or use its variable."


def refuse_masks(tool: Tool, call: ToolCall, action: Action) -> None:
    """Raises RefusedError. A call that only talks may hold one, and so may an edit of a file that has it literally."""
    if action.writes:
        added = (
            mask
            for write in action.writes
            if b"[masked:" in (write.after or b"")
            for mask in MASK.findall((write.after or b"").decode(errors="replace"))
            if not any(mask.encode() in (other.before or b"") for other in action.writes)
        )
        mask = next(added, None)
    else:
        acts = action.effect != "read" or action.needs or tool.name in _LOOKS_UP or tool.source != "built-in"
        mask = mask_in(call) if acts else None
    if mask:
        raise RefusedError(f"Nothing ran: {advice_on(mask)}")
