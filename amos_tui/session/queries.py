"""Queries of stored sessions for the screen and the commands, so that neither knows the store's tables."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from amos_tui.schema.events.base import Event, Logged
from amos_tui.schema.launch import Launch
from amos_tui.schema.tasks import TaskState
from amos_tui.session.finding import resumed_info
from amos_tui.store import events, session_search, tasks
from amos_tui.store.database import IN_MEMORY, Store
from amos_tui.store.events import END
from amos_tui.store.sessions import SessionInfo
from amos_tui.store.tasks import Revision

__all__ = ["END", "Revision", "SessionInfo"]
T = TypeVar("T")


async def latest_events(
    store: Store, session: str, kinds: Sequence[type[Event]], limit: int, before: int = END
) -> list[Logged]:
    """The last `limit` events of these kinds, oldest first."""
    return await store.read(events.latest, session, kinds, limit, before)


async def shown_page(
    store: Store, session: str, seq: int, limit: int, convert: Callable[[list[Logged]], T], *, older: bool
) -> T:
    """The transcript's events before or after `seq`, oldest first. `convert` runs off the event loop too."""
    query = events.shown_before if older else events.shown_after
    return await store.read(lambda db: convert(query(db, session, seq, limit)))


async def last_page_at_launch(
    store_file: Path, launch: Launch, limit: int, convert: Callable[[list[Logged]], T]
) -> T:
    """The end of the transcript that a launch resumes, read without a workbench or a lock."""
    store = await Store.open(store_file)
    try:
        info = await resumed_info(store, launch)
        return await shown_page(store, info.id, END, limit, convert, older=True) if info else convert([])
    finally:
        await store.close()


async def search_sessions(
    store: Store, words: str, folder: str | None, limit: int
) -> list[tuple[SessionInfo, str]]:
    """The sessions in which the words were said, each with a snippet."""
    return await store.read(session_search.search, words, folder, limit)


async def next_match(
    store: Store, session: str, query: str, seq: int, step: int, matches: Callable[[Event, int], bool]
) -> Logged | None:
    """The nearest event of a transcript that matches, in the direction of `step`."""
    return await store.read(session_search.next_match, session, query, seq, step, matches)


async def task_history(store: Store, task: str, limit: int) -> list[Revision]:
    return await store.read(tasks.history, task, limit)


async def task_at(store: Store, task: str, revision: int) -> TaskState:
    return await store.read(tasks.at_revision, task, revision)


def is_durable(store: Store) -> bool:
    return store.path != IN_MEMORY
