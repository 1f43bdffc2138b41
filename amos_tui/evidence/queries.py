"""What the screen and the commands read of evidence records, so that neither knows the store's tables."""

from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.store import evidence, receipts, retention
from amos_tui.store.database import Store
from amos_tui.store.evidence import OUTCOMES, Scope
from amos_tui.store.receipts import Origin
from amos_tui.store.retention import Share

__all__ = ["OUTCOMES", "Origin", "Scope"]
_ANY_TIME = float("inf")


async def recent_records(store: Store, session: str, limit: int) -> list[EvidenceRecord]:
    """A session's latest records, newest first."""
    return await store.read(evidence.recent, session, limit)


async def numbered_records(store: Store, session: str, numbers: list[int]) -> list[EvidenceRecord]:
    """Those of the session's records with these numbers that exist."""
    return await store.read(lambda db: [found for n in numbers if (found := evidence.find(db, session, n))])


async def count_records(store: Store, session: str) -> int:
    return await store.read(evidence.count, session)


async def origin_of(store: Store, record: EvidenceRecord) -> Origin:
    """What the log knows of the call that made a record."""
    return await store.read(receipts.origin, record)


async def latest_receipts(store: Store, session: str, limit: int) -> list[Origin]:
    """The latest calls that could change something, newest first."""
    return await store.read(receipts.latest, session, limit)


async def sessions_with_records(store: Store, limit: int) -> list[tuple[str, str | None, int]]:
    """Each session's id, its title if it still exists, and how many records it has."""
    return await store.read(evidence.sessions_with_records, limit)


async def tools_in(store: Store, scope: Scope) -> list[tuple[str, int]]:
    """Each tool that has records in the scope, and how many."""
    return await store.read(evidence.tools_in, scope)


async def shares_by_session(store: Store, before: float = _ANY_TIME) -> list[Share]:
    """The number and size of each session's records, counting those made before a time."""
    return await store.read(retention.by_session, before)


async def stored_size(store: Store, before: float = _ANY_TIME) -> int:
    """The bytes that the records made before a time take, with equal content counted once."""
    return await store.read(retention.stored_size, before)
