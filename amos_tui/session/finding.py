"""Finding a stored session from an id prefix or the launch options."""

from pathlib import Path

from amos_tui.schema.errors import UsageError
from amos_tui.schema.launch import Launch
from amos_tui.session.journal import Session
from amos_tui.session.lock import WriterLock
from amos_tui.store import sessions, workers
from amos_tui.store.database import Store
from amos_tui.store.sessions import SessionInfo

MOST_OPEN = 40  # of the latest sessions, that are looked at


async def find_info(store: Store, prefix: str) -> SessionInfo:
    found = await store.read(sessions.starting_with, prefix.lower()) if prefix.isascii() else []
    if len(found) != 1:
        problem = "Several sessions start" if found else "No session starts"
        raise UsageError(f"{problem} with the id {prefix}. /session list shows them.")
    return found[0]


async def is_stored(store: Store, session_id: str) -> bool:
    return bool(await store.read(sessions.starting_with, session_id))


async def open_in(session: Session, folder: Path) -> list[SessionInfo]:
    """The other stored sessions in a folder, or below it, that some AMOS has open."""
    latest = await session.store.read(sessions.recent, None, MOST_OPEN)
    others = (
        info for info in latest if info.id != session.id and Path(info.workspace).is_relative_to(folder)
    )
    return [info for info in others if WriterLock(session.store.path, info.id).is_held_elsewhere()]


async def resumed_info(store: Store, launch: Launch) -> SessionInfo | None:
    """The session that `--session` or `--continue` asks for.

    Without a screen, `--continue` passes over workers' sessions: nobody would see who was answering.
    """
    if launch.session:
        return await find_info(store, launch.session)
    if launch.resume and not launch.interactive:
        return await store.read(workers.latest_session, str(launch.workspace.resolve()), None)
    latest = await store.read(sessions.recent, str(launch.workspace.resolve()), 1) if launch.resume else []
    return next(iter(latest), None)
