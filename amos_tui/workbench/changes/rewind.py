"""Planning a rewind to before a prompt, and the redo that reverses one."""

import asyncio
from collections.abc import Sequence

from amos_tui.schema.events.conversation import RunStarted, UserSaid
from amos_tui.schema.events.tools import FILE_TOOLS, ToolFinished
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.store import events, file_changes, sessions, tasks
from amos_tui.store.database import Db
from amos_tui.undo.unwinding import Unwound, unwind
from amos_tui.workbench.changes.restores import Restore, restores_of

MOST_POINTS = 200


class Point(Value):
    """A prompt that the session can be rewound to."""

    seq: int  # where its run started
    at: float
    prompt: str


class Preview(Value):
    """What a rewind would restore, and what it would leave as it is."""

    files: Unwound
    lasting: tuple[str, ...]  # receipts of actions that may have done more than change files here
    newer_pins: tuple[str, ...]


async def points(session: Session) -> list[Point]:
    """The prompts that are still in the conversation, newest first."""
    log = await session.store.read(events.latest, session.id, (RunStarted, UserSaid), 2 * MOST_POINTS)
    return [
        Point(seq=start.seq, at=start.at, prompt=said.event.text)
        for start, said in zip(log, log[1:], strict=False)  # noqa: RUF007
        if isinstance(start.event, RunStarted) and isinstance(said.event, UserSaid)
        if not session.state.is_rewound(start.seq)
    ][::-1]


async def preview(session: Session, point: Point) -> Preview:
    files = await asyncio.to_thread(
        unwind, await session.store.read(file_changes.between, session.id, point.seq)
    )

    def look(db: Db) -> Preview:
        logs = [(session.id, point.seq)]
        logs += [(info.id, 0) for info in sessions.sub_runs(db, session.id) if info.created >= point.at]
        finished = (logged.event for log in logs for logged in events.between(db, *log, kind=ToolFinished))
        effects = (e for e in finished if isinstance(e, ToolFinished) and _is_lasting(e))
        older = {(note.id, note.text) for note in tasks.as_of(db, session.task_id, point.at).pinned}
        return Preview(
            files=files,
            lasting=tuple(event.receipt for event in effects if event.outcome.completion != "not_started"),
            newer_pins=tuple(note.text for note in session.task.pinned if (note.id, note.text) not in older),
        )

    return await session.store.read(look)


def _is_lasting(event: ToolFinished) -> bool:
    """Whether it may have changed something other than the files that undo follows."""
    only_files = (event.confined and not event.opened_git) or event.tool in FILE_TOOLS
    return event.effect != "read" and not only_files and not event.ends_job


async def to_redo(session: Session) -> list[Restore]:
    """The last rewind or revert that still stands, after any earlier tries at it that were cut off."""
    log = await restores_of(session)
    reversed_ = {seq for each in log if each.ended for seq in each.began.reverses}
    standing = [each for each in log if each.began.cause != "redo" and each.seq not in reversed_]
    found = standing[-1:]
    while len(found) < len(standing) and not (earlier := standing[-len(found) - 1]).ended:
        found.insert(0, earlier)
    return found


async def redo_plan(session: Session, restores: Sequence[Restore]) -> Unwound:
    rows = [
        await session.store.read(file_changes.between, session.id, each.seq, each.seq) for each in restores
    ]
    return await asyncio.to_thread(unwind, [made for changes in rows for made in changes])
