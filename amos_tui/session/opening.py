"""Making and finding sessions."""

import time
from secrets import token_hex

from amos_tui.config.secrets import Secrets
from amos_tui.schema.errors import UsageError
from amos_tui.schema.launch import Launch
from amos_tui.session.journal import Session
from amos_tui.store import sessions
from amos_tui.store.database import Store
from amos_tui.store.sessions import SessionInfo


def new_info(
    workspace: str, *, namespace: str = "", parent: str | None = None, title: str = ""
) -> SessionInfo:
    now = time.time()
    return SessionInfo(
        id=token_hex(6),
        workspace=workspace,
        title=title,
        created=now,
        updated=now,
        parent=parent,
        namespace=namespace,
    )


def sub_run(parent: Session, title: str) -> Session:
    """A session with a window of its own, whose evidence and spend show in `parent`."""
    info = new_info(parent.info.workspace, parent=parent.root.id, title=parent.clean_text(title))
    return Session(parent.store, info, parent.secrets, parent=parent.root)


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


async def open_session(
    store: Store, info: SessionInfo, secrets: Secrets, task_id: str | None = None
) -> Session:
    """Read-only if it is open elsewhere."""
    session = Session(store, info, secrets, task_id=task_id)
    session.read_only = not session.lock.acquire()
    await session.load()
    return session
