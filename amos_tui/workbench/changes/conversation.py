"""Taking the conversation back to before a prompt, and bringing it forward again."""

from collections.abc import Mapping

from msgspec.structs import replace

from amos_tui.schema.events.base import Event
from amos_tui.schema.events.checklist import ChecklistSet
from amos_tui.schema.events.conversation import RunStarted
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.window import Item
from amos_tui.session.journal import Session
from amos_tui.store import events


async def rewinding(session: Session, seq: int, summary: str) -> list[Event]:
    """The events that take the conversation back to before `seq`."""
    edits = await session.store.read(events.latest, session.id, (WindowEdited,), 1)
    if edits and edits[0].seq > seq:
        then = (await session.state_before(seq)).window.items
    else:  # it has only grown since, so there is no need to replay the log
        then = {item_id: item for item_id, item in session.state.window.items.items() if item_id < seq}
    return await _going_to(session, seq, then, WindowEdited(cause="rewind", summary=summary, rewound_to=seq))


async def redoable(session: Session, began: int) -> int | None:
    """The seq at which the restore `began` rewound the conversation, unless that has moved on since."""
    edit = next((end for _, end in session.state.rewound if end > began), None)
    return None if await has_moved_on(session, began) else edit


async def has_moved_on(session: Session, seq: int) -> bool:
    """Whether a run has started since `seq`."""
    return any(run.seq > seq for run in await session.store.read(events.latest, session.id, (RunStarted,), 1))


async def redoing(session: Session, began: int, edit: int, summary: str) -> list[Event]:
    """The events that reverse a rewind of the conversation."""
    then = (await session.state_before(began)).window.items
    return await _going_to(session, began, then, WindowEdited(cause="redo", summary=summary, redoes=edit))


async def _going_to(session: Session, seq: int, then: Mapping[int, Item], edit: WindowEdited) -> list[Event]:
    now = session.state.window.items
    lists = await session.store.read(events.latest, session.id, (ChecklistSet,), 1, seq)
    checklist = lists[0].event if lists else ChecklistSet()
    return [
        *([replace(checklist, call_id="")] if checklist != session.state.checklist else ()),
        replace(
            edit,
            removed=tuple(item_id for item_id in now if item_id not in then),
            put=tuple(item for item_id, item in then.items() if now.get(item_id) != item),
        ),
    ]
