"""Forking, exporting, importing and deleting whole sessions.

A cancelled fork, export or import leaves nothing behind, and a cancelled deletion removes nothing.
"""

from pathlib import Path
from typing import IO

from amos_tui.session.journal import Session
from amos_tui.session.undo_folder import UndoFolder
from amos_tui.state.session import SessionState
from amos_tui.store import bundle, session_copies, stopping
from amos_tui.store.database import Store
from amos_tui.store.sessions import SessionInfo


async def fork(source: Session, copy: SessionInfo) -> SessionInfo:
    return await stopping.write(
        source.store, lambda db: session_copies.fork(db, source.id, source.task_id, copy)
    )


async def export_to(session: Session, file: IO[bytes]) -> None:
    mask = session.secrets.mask_bytes
    await stopping.read(session.store, lambda db: bundle.write(db, session.info, session.task, file, mask))


async def import_from(path: Path, place: SessionInfo, beside: Session) -> SessionInfo:
    """Store an exported session as `place`, in the store of `beside` and masked with its secrets."""
    mask, check = beside.secrets.mask_bytes, SessionState().apply
    return await stopping.write(beside.store, lambda db: bundle.read(db, path, place, mask, check))


async def delete(store: Store, session: str, *, with_evidence: bool) -> bool:
    """Delete a session, and return whether the store's files now hold no trace of it."""
    clean = await stopping.erase(store, lambda db: session_copies.delete(db, session, with_evidence))
    UndoFolder(store.path, session).remove()
    return clean
