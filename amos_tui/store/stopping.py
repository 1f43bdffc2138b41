"""Store work that can take seconds, and that a cancellation ends at once."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import StoreError
from amos_tui.store.database import Db

T = TypeVar("T")
_STEPS_BETWEEN_LOOKS = 500


async def stoppably(run: Callable[[Callable[[Db], T]], Awaitable[T]], work: Callable[[Db], T]) -> T:
    """`run` is a store's `read` or `write`. Stopped work is rolled back, and has ended by the time this raises.
    If the stop comes too late, this returns as usual, so that nobody is told that nothing happened."""
    stop = threading.Event()

    def watched(db: Db) -> T:
        db.set_progress_handler(stop.is_set, _STEPS_BETWEEN_LOOKS)
        try:
            return work(db)
        finally:
            db.set_progress_handler(None, 0)

    task = asyncio.ensure_future(run(watched))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        stop.set()
        with suppress(StoreError):  # SQLite reports the interruption
            return await to_completion(task)
        raise
