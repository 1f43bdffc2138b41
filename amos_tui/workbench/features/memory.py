"""The whiteboard and the notes. What is evicted from them goes to evidence."""

import json
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from amos_tui.agent.spec import RunSpec
from amos_tui.context import memory as rules
from amos_tui.evidence.capture import capture
from amos_tui.schema.memory import Entry, Priority, Scope, Tier
from amos_tui.schema.tokens import estimate_text
from amos_tui.session.journal import Session
from amos_tui.session.memory import MemoryStore
from amos_tui.store import memory
from amos_tui.store.codec import map_strings
from amos_tui.tools.builtin.stores import store_tools
from amos_tui.tools.tool import Tool
from amos_tui.workbench.feature import Feature, RunRequest

EVICTED_AT_ONCE = 3


class MemoryAccess:
    """Reads and writes the whiteboard and the notes.

    `store` is "whiteboard" or "notes". Every method raises ToolError for what is not valid.
    """

    memory_store: MemoryStore

    def _store_of(self, store: str) -> MemoryStore:
        return self.memory_store

    def add_state_messages(self, spec: RunSpec) -> None:
        spec.state_messages["whiteboard"] = lambda _: rules.whiteboard_view(self.entries("whiteboard"))
        spec.state_messages["notes"] = lambda _: rules.notes_view(self.entries("notes"))

    def entries(self, store: str) -> list[Entry]:
        return self._store_of(store).entries(rules.store_named(store))

    async def get(self, store: str, key: str) -> Entry | None:
        entry = self._store_of(store).find(rules.store_named(store), key)
        if entry and store == "notes":
            await self._store_of(store).touch(entry, time.time())
        return entry

    async def set(
        self,
        store: str,
        key: str,
        value: Any,
        description: str,
        *,
        priority: Priority = "normal",
        tier: Tier | None = None,
        scope: Scope = "session",
        pinned: bool = False,
        room: int = rules.WHITEBOARD_TOKENS,
    ) -> tuple[Entry, dict[str, str]]:
        """Store an entry, whose `value` is any JSON.

        Returns the entry as stored, and each key that it evicted with its evidence id.
        """
        clean = self.memory_store.session.clean_text
        value = map_strings(value, clean)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        entry = Entry(
            store=rules.store_named(store),
            key=clean(key),
            description=clean(description),
            text=text,
            structured=not isinstance(value, str),
            priority=priority,
            scope=scope,
            pinned=pinned,
            size=len(text.encode()),
            tokens=estimate_text(key + description) + estimate_text(text),
            used=time.time(),
        )
        entry = rules.checked(entry, tier)
        leaving = rules.displaced_by(entry, self.entries(store), min(room, rules.WHITEBOARD_TOKENS))
        return entry, await self.evict(leaving, [entry])

    async def delete(self, store: str, key: str) -> bool:
        """Delete an entry, and return whether it existed."""
        if entry := self._store_of(store).find(rules.store_named(store), key):
            await self._store_of(store).change((), [entry], ())
        return entry is not None

    async def evict(self, leaving: Sequence[Entry], put: Sequence[Entry] = ()) -> dict[str, str]:
        """Move `leaving` to evidence and store `put`. Returns each evicted key with its evidence id."""
        captures = [
            capture(
                self.memory_store.session,
                entry.store,
                f"evicted {entry.key}: {entry.description}",
                entry.text,
            )
            for entry in leaving
        ]
        if changed := [*put, *leaving]:
            await self._store_of(changed[0].store).change(put, leaving, captures)
        return {entry.key: kept.record.id for entry, kept in zip(leaving, captures, strict=True)}

    async def shrink(self) -> int:
        """Evict the least needed entries of both stores, and return how many."""
        leaving = [
            entry
            for store in ("whiteboard", "notes")
            for entry in rules.eviction_order(self.entries(store))[:EVICTED_AT_ONCE]
        ]
        await self.evict(leaving)
        return len(leaving)


class DelegateStores(MemoryAccess):
    """A whiteboard of the delegate's own, beside the notes that it shares with its parent."""

    def __init__(self, delegate: Session, notes: MemoryStore) -> None:
        self.memory_store, self._notes = MemoryStore(delegate, ()), notes

    def _store_of(self, store: str) -> MemoryStore:
        return self._notes if store == "notes" else self.memory_store


class Memory(Feature, MemoryAccess):
    """Offers the session's whiteboard and notes to the model, as tools and state messages."""

    async def start(self) -> None:
        self.memory_store = MemoryStore(self.bench.session, ())

    async def session_opened(self) -> None:
        session = self.bench.session
        self.memory_store = MemoryStore(session, await session.store.read(memory.visible, session.info))

    @cached_property
    def _tools(self) -> Sequence[Tool]:
        return store_tools(self)

    def tools(self) -> Iterable[Tool]:
        return self._tools

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        self.add_state_messages(spec)
