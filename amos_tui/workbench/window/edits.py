"""The user's own edits of the window. Each is one splice, so each can be undone."""

from typing import get_args

from msgspec.structs import replace

from amos_tui.agent.compaction import commit, revise
from amos_tui.config.sections.context import Strategy
from amos_tui.context.inventory import label_of
from amos_tui.context.revision import Revision
from amos_tui.context.stubs import receipt_lines, replace_with_receipts, stub
from amos_tui.context.summary import with_body
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.text import one_line, plural, short_count
from amos_tui.schema.window import Item
from amos_tui.store import events
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.context import Context

_FOLDS = (*get_args(Strategy), "rollover", "drop")
_UNDOABLE = (*_FOLDS, "pin", "restore", "edit")


def find_item(bench: Workbench, name: str) -> Item:
    """Find a window item by its number or its evidence id.

    An id also finds a list of receipts that has it.
    """
    for item in bench.session.state.window.items.values():
        listed = (line.partition(" ")[0] for line in receipt_lines([item]) if item.kind == "receipts")
        if name.lower() in (str(item.id), item.evidence and f"e{item.evidence}", *listed):
            return item
    raise UsageError(
        f"The window has no item {name}. /context items lists them, and evidence holds what has left."
    )


def latest_summary(bench: Workbench) -> Item:
    for item in reversed(bench.session.state.window.items.values()):
        if item.kind == "summary":
            return item
    raise UsageError("The window holds no summary. /context rollover writes one.")


async def pin(bench: Workbench, item: Item, *, pinned: bool) -> str:
    revision = _begin(bench, item)
    if item.pinned == pinned:
        return f"{_name(item)} is {'kept already' if pinned else 'not kept'}."
    for member in [item] if pinned else _group_of(revision, item):
        revision.put(replace(member, pinned=pinned))
    return await _finish(bench, revision, "pin", f"{'kept' if pinned else 'released'} {_name(item)}")


async def unpin_all(bench: Workbench) -> str:
    revision = _begin(bench)
    if not (items := [item for item in revision.ordered() if item.pinned]):
        return "No item is kept."
    for item in items:
        revision.put(replace(item, pinned=False))
    return await _finish(bench, revision, "pin", f"released {plural(len(items), 'item')}")


async def drop(bench: Workbench, item: Item) -> str:
    """Drop an item from the window.

    A stub keeps its place, so calls keep their results and the model can still find it.
    """
    revision = _begin(bench, item)
    group = _group_of(revision, item) if item.kind == "step" else [item]
    if any(member.pinned for member in group):
        raise UsageError(f"{_name(item)} is kept, or its result is. Release it first.")
    if item.kind in ("index", "receipts") or (item.message.native and item.kind == "summary"):
        raise UsageError("That item stands for what has left the window, so it cannot be dropped.")
    if item.folded and item.kind != "summary":
        raise UsageError(f"{_name(item)} is only a stub already.")
    if item.kind == "step":
        replace_with_receipts(revision, group)
    else:
        stub(revision, item, "dropped by the user")
    return await _finish(bench, revision, "drop", f"dropped {_name(item)}")


async def restore(bench: Workbench, item: Item) -> str:
    """Bring back a folded or dropped item. It is pinned, or the next fold would take it again."""
    if item.kind in ("index", "summary"):
        raise UsageError("That stands for many items. /uncompact brings them back, and evidence holds them.")
    edits = await _edits(bench)
    seq = next((seq for seq, edit in edits if edit.cause in _FOLDS and _wrote(edit, item)), None)
    if seq is None:
        raise UsageError(
            f"{_name(item)} is in the window whole. Only a shortened or dropped item can be restored."
        )
    if any(put.kind == "summary" and put.id != item.id for put in dict(edits)[seq].put):
        raise UsageError("These receipts belong to a summary. /uncompact brings back what it covers.")
    then, edit = (await bench.session.state_before(seq)).window.items, dict(edits)[seq]
    back, gone = [then[item.id]], set(edit.removed)
    for other in (other for other in then.values() if other.id > item.id and item.kind == "receipts"):
        if other.kind in ("step", "result") and other.id in gone:
            back.append(other)
        elif other.kind != "briefing" or other.id not in gone:
            break
    revision = _begin(bench, item)
    for other in back:
        revision.put(replace(other, pinned=not other.folded))
    if revision.total > revision.budget.capacity:
        raise UsageError(
            f"That would make {short_count(revision.total)} tokens, and the window has room for "
            f"{short_count(revision.budget.capacity)}. Drop something first, or attach a passage from /evidence."
        )
    what = _name(back[0]) if len(back) == 1 else plural(len(back), "item")
    return await _finish(bench, revision, "restore", f"restored and kept {what}")


async def edit_summary(bench: Workbench, item: Item, text: str) -> str:
    revision = _begin(bench, item)
    if item.kind != "summary" or item.message.native:
        raise UsageError("Only a summary can be edited, and not one that the provider has sealed.")
    revision.rewrite(item, with_body(item, text.strip()))
    return await _finish(bench, revision, "edit", "edited the summary")


async def undo(bench: Workbench, context: Context) -> str:
    """Undo the latest edit of the window that still stands. What was said since then stays."""
    bench.runs.require_idle("uncompact")
    session, began, undone = bench.session, bench.session.state.seq, 0
    for found in await _edits(bench):
        undone += 1 if found[1].cause == "undo" else -1
        if undone < 0:
            break
    else:
        raise UsageError("There is no compaction or edit of the window to undo.")
    seq, edit = found
    if edit.cause not in _UNDOABLE:
        raise UsageError(
            f"The window's last change ({edit.summary}) cannot be undone, nor can any before it."
        )
    then = (await session.state_before(seq)).window.items
    revision = _begin(bench)
    if session.state.seq != began:
        raise UsageError("The session has moved on meanwhile. Try again.")
    for item_id in (*edit.removed, *(item.id for item in edit.put)):
        if item_id in then:
            revision.put(then[item_id])
        elif item_id in revision.items:
            revision.discard(revision.items[item_id])
    await session.append(revision.edit("undo", f"reversed: {edit.summary}"))
    await context.hold_folding()
    too_large = (
        " It does not fit, so the next request will compact it again."
        if revision.total > revision.budget.capacity
        else ""
    )
    return _told(revision, f"reversed: {edit.summary}") + too_large


async def _edits(bench: Workbench) -> list[tuple[int, WindowEdited]]:
    """The session's window edits with their seqs, newest first."""
    log = await bench.store.read(events.latest, bench.session.id, (WindowEdited,))
    return [(entry.seq, entry.event) for entry in reversed(log) if isinstance(entry.event, WindowEdited)]


def _group_of(revision: Revision, item: Item) -> list[Item]:
    return next(group for group in revision.groups() if item in group)


def _wrote(edit: WindowEdited, item: Item) -> bool:
    """Whether `edit` wrote this item as a stub.

    Being in `put` is not enough: a step is also put again when it only loses its thinking.
    """
    stubs = (put for put in edit.put if put.folded or put.kind in ("result", "attachment"))
    return any((put.id, put.message) == (item.id, item.message) for put in stubs)


def _begin(bench: Workbench, item: Item | None = None) -> Revision:
    bench.runs.require_idle("edit the window")
    session = bench.session
    if item and session.state.window.items.get(item.id) != item:
        raise UsageError("That item has changed meanwhile. Look again, with /context items.")
    if item and item.kind == "briefing":
        raise UsageError(
            "That is standing state, which every request holds. Change it with /task or /context memory."
        )
    return revise(session, bench.spec().budget(session))


async def _finish(bench: Workbench, revision: Revision, cause: str, summary: str) -> str:
    await commit(bench.session, revision, cause, summary)
    return _told(revision, summary)


def _told(revision: Revision, summary: str) -> str:
    sizes = f": about {short_count(revision.before)} → {short_count(revision.total)} tokens"
    told = summary[0].upper() + summary[1:]
    return f"{told}." if revision.before == revision.total else f"{told}{sizes}."


def _name(item: Item) -> str:
    return f"“{one_line(label_of(item), 50)}”"
