"""Indexing records after their commit, in batches so small that no other write waits for long."""

from collections.abc import Sequence

from amos_tui.store import evidence_index
from amos_tui.store.database import Store

BACKGROUND_PASSAGES = 32
URGENT_PASSAGES = 256


async def catch_up(store: Store, sessions: Sequence[str] | None = None, batch: int = URGENT_PASSAGES) -> None:
    """Index the waiting records, batch by batch.

    Writes are served in order, so one that arrives meanwhile goes before the next batch.
    """
    while await store.read(evidence_index.waiting, sessions):
        await store.write(evidence_index.advance, batch, sessions)
