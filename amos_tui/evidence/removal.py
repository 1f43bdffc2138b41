"""Purging a record, and expiring old ones. Neither ever happens unless the user asks."""

import asyncio
from contextlib import ExitStack, suppress
from pathlib import Path

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import SessionBusyError
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.live import Changed
from amos_tui.session.journal import Session
from amos_tui.session.lock import WriterLock
from amos_tui.store import purging, retention, stopping
from amos_tui.store.database import Store

EXPIRED_AT_ONCE = 2000  # so that other programs get the store in between


async def plan_purge(store: Store, record: EvidenceRecord) -> purging.Purge:
    """Work out what purging a record would remove, without changing anything."""
    return await stopping.read(store, lambda db: purging.plan(db, record))


async def purge(session: Session, record: EvidenceRecord) -> bool:
    """Purge a record and its copies, and return whether the store's files now hold no trace of it.

    `session` is the open one, and must be idle. A cancellation leaves everything, or comes too late and is ignored.
    """
    store = session.store
    plan = await plan_purge(store, record)
    with ExitStack() as locks:
        for holder in plan.sessions:
            if holder == session.id and not session.read_only:
                continue
            # An AMOS that has the session open has the content in memory, and would store it again.
            if not (lock := WriterLock(store.path, holder)).acquire():
                raise SessionBusyError(
                    f"Session {holder} holds a copy and is open in another AMOS, so nothing was purged. "
                    "Close that one, then try again."
                )
            locks.callback(lock.release)
        clean = await stopping.erase(store, lambda db: purging.carry_out(db, plan))
    if session.id in plan.sessions:
        with suppress(asyncio.CancelledError):
            await to_completion(session.load())
        session.channel.publish(Changed(topic="session"))
    session.channel.publish(Changed(topic="purge"))
    return clean


async def expire(session: Session, before: float) -> None:
    """Remove the content of every record made before a time, and shrink the store.

    A cancellation keeps the records that were not reached yet.
    """
    store = session.store
    try:
        while await store.write(retention.expire, before, EXPIRED_AT_ONCE):
            pass
        await stopping.erase(store, lambda db: None, compact=lambda db: True)
    except asyncio.CancelledError:
        await to_completion(stopping.erase(store, lambda db: None, compact=lambda db: False))
        raise
    finally:
        session.channel.publish(Changed(topic="purge"))


def size_on_disk(store: Store) -> int:
    """The size in bytes of the whole store, including sessions, requests and the index."""
    return sum(path.stat().st_size for path in (store.path, Path(f"{store.path}-wal")) if path.exists())
