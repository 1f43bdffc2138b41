"""Finding a stored session from an id prefix or the launch options."""

from amos_tui.schema.errors import UsageError
from amos_tui.schema.launch import Launch
from amos_tui.store import sessions
from amos_tui.store.database import Store
from amos_tui.store.sessions import SessionInfo


async def find_info(store: Store, prefix: str) -> SessionInfo:
    found = await store.read(sessions.starting_with, prefix.lower()) if prefix.isascii() else []
    if len(found) != 1:
        problem = "Several sessions start" if found else "No session starts"
        raise UsageError(f"{problem} with the id {prefix}. /session list shows them.")
    return found[0]


async def resumed_info(store: Store, launch: Launch) -> SessionInfo | None:
    """The session that `--session` or `--continue` asks for."""
    if launch.session:
        return await find_info(store, launch.session)
    latest = await store.read(sessions.recent, str(launch.workspace.resolve()), 1) if launch.resume else []
    return next(iter(latest), None)
