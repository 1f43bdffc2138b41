"""Making and opening sessions."""

import time
from secrets import token_hex

from amos_tui.masking.secrets import Secrets
from amos_tui.session.journal import Session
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


async def open_session(
    store: Store, info: SessionInfo, secrets: Secrets, task_id: str | None = None
) -> Session:
    """Load a stored session and take its lock. It is read-only if it is open elsewhere."""
    session = Session(store, info, secrets, task_id=task_id)
    session.read_only = not session.lock.acquire()
    await session.load()
    return session
