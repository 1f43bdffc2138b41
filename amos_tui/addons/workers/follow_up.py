"""What a follow-up needs of the runs before it: their messages, and the chunks that their answers cited."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from amos_tui.addons.workers.evidence import GivenChunks, Item
from amos_tui.addons.workers.markers import ids_in, tidied
from amos_tui.addons.workers.sources.local import LocalSource
from amos_tui.addons.workers.sources.source import Chunk
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.session.journal import Session
from amos_tui.store import events

MESSAGES, REPLIES = 3, 100  # how far back it looks
_ALIKE = 5  # chunks, among which a host program's source should find a cited one again


@dataclass(frozen=True)
class Earlier:
    """The conversation so far, as far as it decides which chunks a run is given."""

    messages: str = ""
    cited: Sequence[Item] = ()  # as they are now, the latest answer's first
    outdated: Sequence[str] = ()  # the cited ids whose files have changed since


async def look_back(session: Session, given: GivenChunks) -> Earlier:
    messages = [e.text for e in await _latest(session, UserSaid, MESSAGES) if isinstance(e, UserSaid)]
    replies = [
        e.message.text for e in await _latest(session, ModelReplied, REPLIES) if isinstance(e, ModelReplied)
    ]
    shown = {f"e{number}" for number in given.numbers.values()}
    cited, outdated = list[Item](), []
    for item in await given.named(dict.fromkeys(n for text in replies for n in ids_in(tidied(text, shown)))):
        now, changed = await _as_it_is_now(item)
        cited += now
        outdated += [item.id] * changed
    return Earlier("\n".join(messages), cited, outdated)


async def _latest(session: Session, kind: type[Event], limit: int) -> list[Event]:
    """The latest events of a kind that were not rewound, newest first."""
    logged = await session.store.read(events.latest, session.id, [kind], limit)
    return [each.event for each in reversed(logged) if not session.state.is_rewound(each.seq)]


async def _as_it_is_now(item: Item) -> tuple[list[Item], bool]:
    """A cited chunk, and whether it has changed. Old text is never carried: what has taken its place is."""
    if not (bound := item.bound):
        return [item], False
    source, chunk = bound.source, item.chunk
    if not isinstance(source, LocalSource):
        if item.revision == bound.state.revision:
            return [item], False
        now: list[Chunk] = []
        with suppress(AmosError):  # reading it for the message reports that
            found = await source.read(chunk.content, _ALIKE)
            now = [each for each in found if (each.name, each.location) == (chunk.name, chunk.location)][:1]
        return [Item(bound, each) for each in now], [each.content for each in now] != [chunk.content]
    if item.revision != (source.revision_of(chunk.name) if chunk.name else bound.state.revision):
        alike = await source.search(chunk.content, 1, chunk.name) if source.revision_of(chunk.name) else []
        return [Item(bound, each) for each in alike], True
    same = await source.chunk_named(chunk.name, chunk.id)
    return [Item(bound, same) if same else item], False  # else it is the result of a query or a listing
