"""Undoing a part of what a session did: one hunk, one file or one step."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.schema.changes import FileChange, Version
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.restores import RestoreBegan
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.session.journal import Session
from amos_tui.store import events, file_changes
from amos_tui.store.database import Db
from amos_tui.tools.editing.diffs import Range
from amos_tui.undo.unwinding import Unwound, unwind
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.changes import restores
from amos_tui.workbench.changes.comparing import FileDiff, lines_of


def hunk_plan(file: FileDiff, hunk: Sequence[Range]) -> Unwound:
    """Put the old lines of one hunk back. The only hunk of a new or deleted file is all of that file."""
    if not (file.old and file.new):
        return file_plan(file)
    old, lines = lines_of(file.old), lines_of(file.new)
    for start, end, first, last in reversed(hunk):
        lines[first:last] = old[start:end]
    return _writing(file, replace(file.new, content=b"".join(lines)))


def file_plan(file: FileDiff) -> Unwound:
    """Give a file the version that its diff starts from."""
    if any(version and version.content is None for version in (file.old, file.new)):
        return Unwound(lost=(file.path,))
    return _writing(file, file.old)


async def step_plan(session: Session, seq: int) -> Unwound:
    """Undo one step, and keep what came after it."""
    return await asyncio.to_thread(
        unwind, await session.store.read(file_changes.between, session.id, seq, seq)
    )


async def step_of(session: Session, record: int) -> int:
    """The seq of the step whose result is this evidence record. Raises UsageError."""

    def find(db: Db) -> int | None:
        started: dict[str, int] = {}
        for logged in events.latest(db, session.id, (ToolStarted, ToolFinished)):
            if isinstance(event := logged.event, ToolStarted):
                started[event.call_id] = logged.seq
            elif isinstance(event, ToolFinished) and event.evidence == record:
                return started.get(event.call_id)
        return None

    if (seq := await session.store.read(find)) is None:
        raise UsageError(f"e{record} is no step of this conversation. F3 lists each record with its id.")
    return seq


async def revert(bench: Workbench, what: str, plan: Unwound) -> list[str]:
    """Carry out a plan. The result is as for `restores.carry_out`."""
    began = RestoreBegan(
        cause="revert", summary=f"reverted {what}", files=len(restores.files_in(plan.writes))
    )
    return await restores.carry_out(bench, began, plan.writes)


def _writing(file: FileDiff, version: Version | None) -> Unwound:
    return Unwound(
        writes=(FileChange(path=file.path, before=file.new, after=version),),
        overwritten=(file.path,) * file.mixed,
    )
