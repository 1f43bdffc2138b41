"""Long store operations that a cancellation interrupts at once.

When one of these functions raises, its work has already ended.
"""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import StoreError
from amos_tui.store.database import Db, Store

T = TypeVar("T")
_STEPS_BETWEEN_LOOKS = 500


async def read(store: Store, query: Callable[[Db], T]) -> T:
    return await _stoppably(store, query, writes=False)


async def write(store: Store, change: Callable[[Db], T]) -> T:
    """Run a write that a cancellation rolls back. If it was committed all the same, it returns as usual."""
    return await _stoppably(store, change, writes=True)


async def _stoppably(store: Store, work: Callable[[Db], T], *, writes: bool) -> T:
    stop = threading.Event()

    def watched(db: Db) -> T:
        db.set_progress_handler(stop.is_set, _STEPS_BETWEEN_LOOKS)
        try:
            return work(db)
        finally:
            db.set_progress_handler(None, 0)

    task = asyncio.ensure_future(store.write(watched) if writes else store.read(watched))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        stop.set()
        with suppress(StoreError, asyncio.CancelledError):  # SQLite's report of the stop, or a second stop
            await to_completion(task)
        if writes and not task.exception():
            return task.result()
        raise
