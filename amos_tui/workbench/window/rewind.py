"""Rewinding to before a prompt: the conversation and AMOS's own file edits, but no other effect."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from amos_tui.schema.errors import ToolError, UsageError
from amos_tui.schema.events.checklist import ChecklistSet
from amos_tui.schema.events.conversation import Noticed, RunStarted, UserSaid
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.outcomes import FileChange
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.store import events, file_changes, sessions, tasks
from amos_tui.store.database import Db
from amos_tui.tools.disk import overwrite, read_bytes

MOST_POINTS = 200


class Point(Value):
    """A prompt that the session can be rewound to."""

    seq: int  # where its run started
    at: float
    prompt: str


class Preview(Value):
    """What a rewind would restore, and what it would leave as it is."""

    restored: tuple[FileChange, ...]
    kept: tuple[str, ...]  # files that someone else has changed since
    lasting: tuple[str, ...]  # receipts of effects that cannot be undone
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
    def look(db: Db) -> Preview:
        restored, kept = [], []
        for path in file_changes.paths_since(db, session.id, point.seq):
            try:
                now = _content(path)
            except (ToolError, OSError):
                kept.append(path)
                continue
            then, whole = file_changes.unwind(db, session.id, point.seq, path, now)
            if then != now:
                restored.append(FileChange(path=path, before=now, after=then))
            if not whole:
                kept.append(path)
        logs = [(session.id, point.seq)]
        logs += [(info.id, 0) for info in sessions.sub_runs(db, session.id) if info.created >= point.at]
        finished = (logged.event for log in logs for logged in events.between(db, *log, kind=ToolFinished))
        effects = (e for e in finished if isinstance(e, ToolFinished) and _is_lasting(e))
        older = {(note.id, note.text) for note in tasks.as_of(db, session.task_id, point.at).pinned}
        return Preview(
            restored=tuple(restored),
            kept=tuple(kept),
            lasting=tuple(event.receipt for event in effects if event.outcome.completion != "not_started"),
            newer_pins=tuple(note.text for note in session.task.pinned if (note.id, note.text) not in older),
        )

    return await session.store.read(look)


def _is_lasting(event: ToolFinished) -> bool:
    """Whether it may have changed something of which no copy was kept."""
    copied = event.effect == "write" and event.seen
    return event.effect != "read" and not copied and not event.ends_job


async def rewind_conversation(session: Session, point: Point) -> None:
    window = session.state.window
    edits = await session.store.read(events.latest, session.id, (WindowEdited,), 1)
    if edits and edits[0].seq > point.seq:
        then = (await session.state_before(point.seq)).window.items
    else:  # it has only grown since, so there is no need to replay the log
        then = {item_id: item for item_id, item in window.items.items() if item_id < point.seq}
    lists = await session.store.read(events.latest, session.id, (ChecklistSet,), 1, point.seq)
    checklist = lists[0].event if lists else ChecklistSet()
    await session.append(
        *([replace(checklist, call_id="")] if checklist != session.state.checklist else ()),
        WindowEdited(
            cause="rewind",
            summary=f"rewound to before “{one_line(point.prompt, 50)}”",
            removed=tuple(item_id for item_id in window.items if item_id not in then),
            put=tuple(item for item_id, item in then.items() if window.items.get(item_id) != item),
            rewound_to=point.seq,
        ),
    )


async def restore_files(session: Session, changes: tuple[FileChange, ...]) -> None:
    """Put files back as they were. What it replaces is copied first, so a restore loses nothing either."""

    def keep(db: Db, seq: int) -> None:
        for change in changes:
            file_changes.insert(db, session.id, seq, change)

    def restore(change: FileChange) -> None:
        if _content(change.path) != change.before:
            raise ToolError("it has changed since the preview")
        if change.after is None:
            Path(change.path).unlink()
        else:
            overwrite(Path(change.path), change.after)

    await session.append(Noticed(text=f"Restoring {plural(len(changes), 'file')}."), also=keep, durable=True)
    problems = []
    for change in changes:
        try:
            await asyncio.to_thread(restore, change)
        except (ToolError, OSError) as error:
            problems.append(f"{change.path} ({error})")
    if problems:
        raise UsageError(f"These were left as they are, and the conversation too: {'; '.join(problems)}")


def _content(path: str) -> bytes | None:
    if Path(path).resolve() != Path(path):
        raise ToolError("it has become a link")
    return read_bytes(Path(path))
