"""Carrying out a rewind, a revert or a redo, so that a crash at any moment loses nothing.

Both versions of every file are on disk before the first is touched.
"""

import asyncio
import threading
from collections.abc import Sequence
from pathlib import Path

from amos_tui.agent.intake import feedback
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.changes import FileChange, StepChange
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.restores import RestoreBegan, RestoreEnded
from amos_tui.schema.live import Changed
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.text import listed
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.store import events, file_changes
from amos_tui.store.database import Db
from amos_tui.undo.restoring import Restored, restore
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.changes import conversation

MOST_EVENTS = 1000  # how far back a redo looks
_STOPPED = "The restore was stopped. /rewind finish completes it, and /redo reverses it."


class Restore(Value):
    """A restore in a session's log."""

    seq: int
    began: RestoreBegan
    ended: bool


async def restores_of(session: Session, most: int = MOST_EVENTS) -> list[Restore]:
    """The latest restores, oldest first."""
    log = await session.store.read(events.latest, session.id, (RestoreBegan, RestoreEnded), most)
    ended = {logged.event.began for logged in log if isinstance(logged.event, RestoreEnded)}
    return [
        Restore(seq=logged.seq, began=logged.event, ended=logged.seq in ended)
        for logged in log
        if isinstance(logged.event, RestoreBegan)
    ]


async def unfinished(session: Session) -> Restore | None:
    """The last restore, if it was cut off."""
    return next((last for last in await restores_of(session, 1) if not last.ended), None)


def files_in(writes: Sequence[FileChange]) -> list[FileChange]:
    """The writes that concern more than a folder."""
    return [w for w in writes if any(version and version.kind != "folder" for version in (w.before, w.after))]


async def carry_out(bench: Workbench, began: RestoreBegan, writes: Sequence[FileChange]) -> list[str]:
    """Do a restore, and return the paths that it left alone because they have changed since it was planned."""

    bench.workspace.require_present()

    def keep(db: Db, seq: int) -> None:
        file_changes.insert(
            db,
            bench.session.id,
            (StepChange(seq=seq, change=write) for write in writes),
            bench.secrets.are_in,
        )

    async def work() -> list[str]:
        seq = await bench.session.append(began, also=keep, durable=True)
        return await _complete(bench, Restore(seq=seq, began=began, ended=False), writes)

    if (left := await bench.runs.operate(f"a {began.cause}", work)) is None:
        raise UsageError(_STOPPED)
    return left


async def finish(bench: Workbench, cut_off: Restore) -> list[str]:
    """Complete a restore that was cut off. The result is as for `carry_out`."""
    session = bench.session
    planned = await session.store.read(file_changes.between, session.id, cut_off.seq, cut_off.seq)
    writes = [made.change for made in planned]
    if (left := await bench.runs.operate("a restore", lambda: _complete(bench, cut_off, writes))) is None:
        raise UsageError(_STOPPED)
    return left


async def _complete(bench: Workbench, this: Restore, writes: Sequence[FileChange]) -> list[str]:
    def shown(path: str) -> str:
        return bench.workspace.show(Path(path))

    done = await _write(bench, writes)
    if done.failed:
        problems = listed([f"{shown(path)} ({why})" for path, why in done.failed])
        raise UsageError(f"These could not be restored: {problems}. Put that right, then run /rewind finish.")
    ending = await _conversation_part(bench.session, this)
    names = [shown(write.path) for write in files_in(writes) if write.path not in done.changed_meanwhile]
    if names and not ending:  # otherwise the conversation agrees with the files
        ending.append(feedback(told := f"The user {this.began.summary}. That changed: {listed(names)}."))
        if bench.external_agent:  # it sees only what goes with a prompt
            bench.runs.enqueue(Prompt(text="", attachments=(Attachment(name="files put back", text=told),)))
    await bench.session.append(*ending, RestoreEnded(began=this.seq))
    return list(map(shown, done.changed_meanwhile))


async def _write(bench: Workbench, writes: Sequence[FileChange]) -> Restored:
    stop = threading.Event()
    writing = asyncio.ensure_future(asyncio.to_thread(restore, writes, stop))
    try:
        return await asyncio.shield(writing)
    finally:
        stop.set()
        await to_completion(writing)
        await bench.tracker.ignore_changes()
        bench.channel.publish(Changed(topic="files"))


async def _conversation_part(session: Session, this: Restore) -> list[Event]:
    began = this.began
    if began.rewinds_to is not None and not await conversation.has_moved_on(session, this.seq):
        return await conversation.rewinding(session, began.rewinds_to, began.summary)
    if began.reverses and (edit := await conversation.redoable(session, began.reverses[-1])):
        return await conversation.redoing(session, began.reverses[-1], edit, began.summary)
    return []
