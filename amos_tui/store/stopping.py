"""Long store operations that a cancellation interrupts at once.

When one of these functions raises, its work has already ended.
"""

import asyncio
import sqlite3
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import StoreError
from amos_tui.store import compacting, erasing
from amos_tui.store.database import STEPS_BETWEEN_LOOKS, Db, Store, transact

T = TypeVar("T")


async def read(store: Store, query: Callable[[Db], T]) -> T:
    stop = threading.Event()
    return await _stoppably(store.read(_watched, query, stop), stop, writes=False)


async def write(store: Store, change: Callable[[Db], T]) -> T:
    """Run a write that a cancellation rolls back. If it was committed all the same, it returns as usual."""
    stop = threading.Event()
    return await _stoppably(store.write(_watched, change, stop), stop, writes=True)


async def erase(
    store: Store, removal: Callable[[Db], object], *, compact: Callable[[Db], bool] = compacting.is_due
) -> bool:
    """Run a removal as `write` does, and return whether the store's files now hold no trace of what it removed.

    The file is then compacted, if `compact` says so. A cancellation only skips that.
    """
    stop = threading.Event()

    def remove(db: Db) -> None:
        _watched(db, removal, stop)
        erasing.rewrite_later(db, erasing.ALWAYS_REWRITTEN)

    def whole(db: Db) -> bool:
        transact(db, "BEGIN IMMEDIATE", remove)
        erasing.wipe(db)
        if compact(db):
            try:
                _watched(db, compacting.compact, stop)
            except (
                sqlite3.OperationalError
            ) as error:  # the removal stands, so neither of these is its failure
                if error.sqlite_errorcode not in (sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_FULL):
                    raise
        return erasing.empty_log(db)

    return await _stoppably(store.maintain(whole), stop, writes=True)


def _watched(db: Db, work: Callable[[Db], T], stop: threading.Event) -> T:
    db.set_progress_handler(stop.is_set, STEPS_BETWEEN_LOOKS)
    try:
        return work(db)
    finally:
        db.set_progress_handler(None, 0)


async def _stoppably(work: Awaitable[T], stop: threading.Event, *, writes: bool) -> T:
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        stop.set()
        with suppress(StoreError, asyncio.CancelledError):  # SQLite's report of the stop, or a second stop
            await to_completion(task)
        if writes and not task.exception():
            return task.result()
        raise
