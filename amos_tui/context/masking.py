"""Observation masking: older results are replaced by their receipts, and all else stays as it is."""

from amos_tui.context.algorithmic import fold
from amos_tui.context.revision import Revision, pinned
from amos_tui.context.stubs import drop_stale_state_messages, mask
from amos_tui.schema.window import Item
from amos_tui.state.session import SessionState

KEPT_ITEMS = 4
LEAST_SAVING = 256


def older(revision: Revision, kept_turns: int, kept_items: int = KEPT_ITEMS) -> list[Item]:
    """The unpinned groups that come before both the last turns and the last items."""
    spoken = [item for item in revision.ordered() if item.kind not in ("briefing", "index")]
    turns = sorted({item.turn for item in spoken}, reverse=True)[:kept_turns]
    exact = {item.id for item in spoken[max(0, len(spoken) - kept_items) :]}
    return [
        item
        for group in revision.groups()
        if group[0].kind not in ("briefing", "index")
        and not (group[0].turn in turns or group[-1].id in exact or pinned(group))
        for item in group
    ]


def mask_older(revision: Revision, state: SessionState, kept_turns: int) -> None:
    """Replace the large results of older turns with their receipts.

    Where that is not enough, as in one long turn, it keeps less, and at last folds like the default.
    """
    drop_stale_state_messages(revision)
    for turns in (kept_turns, 0):
        for item in older(revision, turns):
            settled = ", outcome unknown" not in item.label
            if item.kind == "result" and settled and revision.size(item) >= LEAST_SAVING:
                mask(revision, item)
        if revision.total <= revision.budget.threshold * 0.8:
            return
    if revision.total > revision.budget.threshold:
        fold(revision, state)
