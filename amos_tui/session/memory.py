"""One session's whiteboard and notes, kept in step with the store."""

from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.schema.evidence import Capture
from amos_tui.schema.live import Changed
from amos_tui.schema.memory import Entry
from amos_tui.session.journal import Session
from amos_tui.store import memory
from amos_tui.store.database import Db


class MemoryStore:
    """An in-memory copy of a session's whiteboard and notes, which writes through to the store."""

    def __init__(self, session: Session, entries: Sequence[Entry]) -> None:
        self.session = session
        self._entries = {(entry.store, entry.key): entry for entry in entries}

    def entries(self, store: str) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.store == store]

    def find(self, store: str, key: str) -> Entry | None:
        return next((entry for entry in self.entries(store) if entry.key == key), None)

    async def touch(self, entry: Entry, now: float) -> None:
        """Record that an entry was used, which moves it back in the eviction order."""
        self._entries[entry.store, entry.key] = entry = replace(entry, used=now)
        if not self.session.read_only:
            await self.session.store.write(memory.touch, self.session.info, entry)

    async def change(
        self, put: Sequence[Entry], removed: Sequence[Entry], captures: Sequence[Capture]
    ) -> None:
        def write(db: Db, seq: int) -> None:
            for entry in removed:
                memory.remove(db, self.session.info, entry)
            for entry in put:
                memory.put(db, self.session.info, entry)

        await self.session.append(captures=captures, also=write)
        for entry in removed:
            self._entries.pop((entry.store, entry.key), None)
        self._entries |= {(entry.store, entry.key): entry for entry in put}
        self.session.channel.publish(Changed(topic="memory"))
