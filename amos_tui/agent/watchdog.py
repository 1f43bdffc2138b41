"""Ending work from the outside with an error, rather than with a cancellation."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import NoReturn


@asynccontextmanager
async def watched_by(watch: Callable[[], Coroutine[None, None, NoReturn]]) -> AsyncIterator[None]:
    """Run `watch` beside the block. If it raises, the block is cancelled and raises that error instead."""
    deadline, watcher = asyncio.timeout(None), asyncio.create_task(watch())
    inside = True

    def expire(_: object) -> None:
        if not watcher.cancelled() and watcher.exception() and inside:
            deadline.reschedule(0)

    watcher.add_done_callback(expire)
    try:
        async with deadline:
            yield
    except TimeoutError:
        if deadline.expired() and (error := watcher.exception()):
            raise error from None
        raise
    finally:
        inside = False
        watcher.cancel()
