"""The default compaction: lossless, and without a model call."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.context.revision import Revision, pinned
from amos_tui.context.stubs import drop_stale_briefings, mask, receipt_lines, replace_with_receipts
from amos_tui.context.timing import KEPT_STEPS
from amos_tui.evidence.capture import leading
from amos_tui.schema.messages import Message
from amos_tui.schema.text import one_line
from amos_tui.schema.window import Item
from amos_tui.state.session import SessionState

AIM = 0.65  # of the capacity, so that one fold makes room for many steps
RECEIPTS_SHARE = 0.2
INDEX_ID = -1
_INDEX_HEADING = "Earlier parts of this conversation moved to evidence. Find anything with evidence_search."


def fold(revision: Revision, state: SessionState, *, thorough: bool = False) -> None:
    """Fold what is old, and go further only while the window demands it."""
    budget = revision.budget
    aim = budget.capacity * AIM if budget.total > budget.threshold else budget.threshold
    drop_stale_briefings(revision)
    for kept in (2, 1) if thorough else (KEPT_STEPS, 5, 2, 1):
        _fold_steps(revision, state, state.step - kept)
        if budget.total > budget.threshold:
            _bound_receipts(revision, state.step - kept)
        if revision.total <= aim:
            return
    _archive_oldest(revision, state, aim)
    if revision.total > budget.threshold:
        _fold_latest(revision, state)


def _fold_steps(revision: Revision, state: SessionState, through_step: int) -> None:
    finished: list[Item] = []  # adjacent steps of a finished turn share one list of receipts
    for group in revision.groups():
        first = group[0]
        old = first.kind == "step" and first.step <= through_step
        if old and not pinned(group) and (first.turn < state.turn or not state.running):
            finished += group
            continue
        replace_with_receipts(revision, finished)
        finished = []
        for result in group[1:] if old else ():
            mask(revision, result)
    replace_with_receipts(revision, finished)


def _bound_receipts(revision: Revision, through_step: int) -> None:
    """Left to grow, receipts would crowd the recent steps out of a small window."""
    kinds = ("step",) if _summarised(revision) else ("step", "receipts")
    old = [
        group
        for group in revision.groups()
        if not pinned(group) and group[0].step <= through_step and group[0].kind in kinds
    ]
    tokens, most = (
        sum(revision.size(item) for group in old for item in group),
        revision.budget.capacity * RECEIPTS_SHARE,
    )
    if tokens <= most:
        return
    moved: list[Item] = []
    for group in old:
        if tokens > most / 2:
            tokens -= sum(map(revision.size, group))
            moved += group
    for item in moved:
        revision.archive(item)
    extend_index(revision, moved)


def _summarised(revision: Revision) -> bool:
    """Beside a summary, receipts are the check on what it claims."""
    return any(item.kind == "summary" for item in revision.items.values())


def _archive_oldest(revision: Revision, state: SessionState, aim: float) -> None:
    """Finished turns go whole, oldest first, and then the current turn's old steps."""
    moved: list[Item] = []
    for group in revision.groups():
        first = group[0]
        within_turn = bool(moved) and first.turn == moved[-1].turn < state.turn
        if revision.total <= aim and not within_turn:
            break
        current = first.turn == state.turn and (
            first.kind in ("user", "attachment") or first.step == state.step
        )
        if not (current or first.kind in ("briefing", "index") or pinned(group)):
            moved += group
            for item in group:
                revision.archive(item)
    if moved:
        extend_index(revision, moved)


def extend_index(revision: Revision, moved: Sequence[Item]) -> None:
    """Lines about steps give way first: what the user asked for is the better clue."""
    index = revision.items.get(INDEX_ID)
    lines = index.message.text.split("\n")[2:-1] if index else []
    where = f"e{revision.archive_number}"
    lines += [f"{where}: the user said “{one_line(i.message.text, 70)}”" for i in moved if i.kind == "user"]
    if ids := [found[0] for line in receipt_lines(moved) if (found := re.match(r"e\d+", line))]:
        lines.append(f"{where}: your steps with results {ids[0]} to {ids[-1]}")
    while len(lines) > max(3, min(40, revision.budget.capacity // 1500)):
        lines.remove(next((line for line in lines[:-1] if not line.endswith("”")), lines[0]))
    message = Message(role="user", text="\n".join(["<amos-index>", _INDEX_HEADING, *lines, "</amos-index>"]))
    revision.rewrite(index or Item(id=INDEX_ID, kind="index", message=message, estimate=0), message)


def _fold_latest(revision: Revision, state: SessionState) -> None:
    """The last resort, largest first. The model keeps sight of one new result: with none, it would ask
    for ever, so a window that cannot hold one is an error."""
    threshold, glimpse = revision.budget.threshold, revision.budget.window // 10
    newest = [item for item in revision.ordered() if item.kind == "result" and item.step == state.step]
    spared = min(newest, key=revision.size, default=None)
    for item in sorted(revision.ordered(), key=revision.size, reverse=True):
        if revision.total <= threshold:
            return
        if item is spared or item.kind == "attachment":
            _shorten(revision, item, glimpse)
        elif item.kind == "result":
            mask(revision, item)
    for item in revision.ordered():
        if revision.total > threshold and item.kind == "attachment":
            mask(revision, item)
    for group in revision.groups():
        heavy = group[0].kind == "step" and revision.size(group[0]) > glimpse
        if revision.total > threshold and heavy and not pinned(group):
            replace_with_receipts(revision, group)


def _shorten(revision: Revision, item: Item, tokens: int) -> None:
    if item.estimate <= tokens * 1.2 or item.pinned or item.message.images:
        return
    if not item.evidence:
        revision.archive(item)
    marker = f"[… cut to fit the window. The whole is in e{item.evidence or revision.archive_number} …]"
    text = f"{leading(item.message.text, tokens // 2)}\n{marker}"
    if item.kind != "result":
        text += "\n</amos-attachment>"
    revision.rewrite(item, replace(item.message, text=text))
    revision.put(replace(revision.items[item.id], folded=False))  # it can still shrink to a receipt
