"""A chunk as a worker is given it: an evidence record that it can cite, with its entry for the receipt."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

from amos_tui.addons.workers.bindings import Bound, revision_entry
from amos_tui.addons.workers.sources.local import LocalSource
from amos_tui.addons.workers.sources.source import Chunk, place_label
from amos_tui.evidence.capture import capture
from amos_tui.schema.events.workers import SourceRead, WorkerStarted
from amos_tui.schema.evidence import Capture
from amos_tui.schema.tokens import estimate_text
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.store import events
from amos_tui.store import evidence as records
from amos_tui.store.database import Db

RETRIEVED = "_host"  # no source can have this id
FRAMING_TOKENS = 18  # around a chunk in the prompt, besides its label


@dataclass
class Item:
    """A chunk as it is supplied. Its id in citations is that of its evidence record."""

    bound: Bound | None  # None: the host retrieved it
    chunk: Chunk
    truncated: bool = False
    number: int = 0

    @property
    def id(self) -> str:
        return f"e{self.number}"

    @property
    def source(self) -> str:
        return self.bound.requirement.id if self.bound else RETRIEVED

    @property
    def revision(self) -> str:
        return self.chunk.revision or (self.bound.state.revision if self.bound else "")

    @property
    def is_result(self) -> bool:
        """Whether it is the result of a query or a listing, and so none of its source's own chunks."""
        return self.chunk.place is None and bool(self.bound and isinstance(self.bound.source, LocalSource))

    @property
    def label(self) -> str:
        return f"{self.source}: {place_label(self.chunk.name, self.chunk.location)}".rstrip(": ")

    @cached_property
    def size(self) -> int:
        """The tokens that it takes in a request."""
        return (
            estimate_text(json.dumps([self.label, self.chunk.content], ensure_ascii=False)) + FRAMING_TOKENS
        )

    @cached_property
    def reference(self) -> Json:
        """The chunk's entry for the receipt, which holds no content."""
        chunk = self.chunk
        artifact = {"id": chunk.id, "name": chunk.name.rpartition("/")[2], "relativePath": chunk.name}
        parts = {
            "sourceId": self.source,
            "artifact": {member: given for member, given in artifact.items() if given},
            "revision": self.revision
            and revision_entry(self.revision, self.bound.source if self.bound else None),
            "location": chunk.location,
        }
        return {key: part for key, part in parts.items() if part}

    @cached_property
    def key(self) -> str:
        """The same for as long as the chunk's place and content are."""
        said = json.dumps([self.reference, self.chunk.content], sort_keys=True)
        return sha256(said.encode()).hexdigest()[:16]


@dataclass
class GivenChunks:
    """The chunks that a worker has been given in a session, by its requests or by its tools, in any of its runs."""

    session: Session
    bound: Mapping[str, Bound]
    numbers: dict[str, int] = field(default_factory=dict)  # by their keys, without those that were purged
    _items: dict[int, Item] = field(default_factory=dict)

    async def load(self) -> None:
        session = self.session
        purged = await session.store.read(records.purged_numbers, session.root.id)
        self.numbers = {
            key: number
            for logged in await session.store.read(events.latest, session.id, [WorkerStarted, SourceRead])
            if isinstance(logged.event, WorkerStarted | SourceRead)
            for key, number in logged.event.chunks.items()
            if number not in purged
        }

    def record(self, items: Sequence[Item]) -> tuple[dict[str, int], list[Capture]]:
        """Give each item an evidence number. Returns those by key, and the new records, to commit together."""
        captures = []
        for item in items:
            if item.key not in self.numbers:
                arguments = json.dumps(item.reference)
                captures.append(
                    capture(self.session, "source", item.label, item.chunk.content, arguments=arguments)
                )
                self.numbers[item.key] = captures[-1].record.number
            item.number = self.numbers[item.key]
            self._items[item.number] = item
        return {item.key: item.number for item in items}, captures

    async def named(self, ids: Iterable[str]) -> list[Item]:
        """The chunks among these evidence ids, in their order. Those of earlier runs are read from their records."""
        known = {f"e{number}": number for number in self.numbers.values()}
        wanted = [known[name] for name in ids if name in known]
        for number in wanted:
            if number not in self._items and (item := await self.session.store.read(self._restore, number)):
                self._items[number] = item
        return [self._items[number] for number in wanted if number in self._items]

    def _restore(self, db: Db, number: int) -> Item | None:
        root = self.session.root.id
        record, body = records.find(db, root, number), records.content(db, root, number)
        if not (record and body):
            return None
        reference = json.loads(record.arguments)
        source, artifact = reference["sourceId"], reference.get("artifact", {})
        chunk = Chunk(
            content=body.decode(errors="replace"),
            name=artifact.get("relativePath", ""),
            location=reference.get("location", {}),
            revision=reference.get("revision", {}).get("id", ""),
            id=artifact.get("id", ""),
        )
        still_bound = source in self.bound or source == RETRIEVED
        return Item(self.bound.get(source), chunk, number=number) if still_bound else None
