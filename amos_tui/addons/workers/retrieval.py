"""Choosing the chunks that open a run: whole sources if they fit, and otherwise what best matches the message."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from msgspec.structs import replace

from amos_tui.addons.workers.bindings import Bound
from amos_tui.addons.workers.evidence import FRAMING_TOKENS, Item
from amos_tui.addons.workers.follow_up import Earlier
from amos_tui.addons.workers.gaps import Gap, NotReadyError, warning
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.sources.local import LocalSource
from amos_tui.addons.workers.sources.source import Chunk
from amos_tui.config.sections.workers import WorkerSettings
from amos_tui.context.budget import shared_out
from amos_tui.evidence.capture import leading
from amos_tui.schema.errors import AmosError
from amos_tui.schema.tokens import estimate_text

WINDOW_SHARE = 0.5  # of the room for input; the rest is for the conversation
HOST_CHUNKS = 200  # the most that a host program's source or retriever is asked for
MOST_CHARACTERS_PER_TOKEN = 12  # so that enough is read to fill a room, even of padded text
_LEAST_TOKENS = 100  # of a chunk that is cut short


def _room(host: Host, plan: Plan) -> int:
    assert plan.route
    target, most = plan.route.target, host.settings.get(WorkerSettings).source_tokens
    return min(int((target.window - target.reserve) * WINDOW_SHARE), most)


async def gather(host: Host, plan: Plan, query: str, earlier: Earlier) -> list[Item]:
    """Read the sources, and choose the chunks that fit their share of the window. Raises NotReadyError.

    What earlier answers cited may take half of it. The sources share the rest, and a small one leaves more to
    the others.
    """
    room = _room(host, plan)
    found = [
        await _read(plan, bound, query, earlier.messages, room)
        for bound in plan.bound.values()
        if bound.requirement.readable
    ]
    if host.retriever:
        retrieved = await host.retriever.retrieve(query, HOST_CHUNKS)
        found.append([Item(None, chunk) for chunk in retrieved[:HOST_CHUNKS]])
    carried = fitted(_distinct(earlier.cited), room // 2)
    taken = {item.key for item in carried}
    found = [[item for item in items if item.key not in taken] for items in found]
    shares = shared_out(
        room - sum(item.size for item in carried), [sum(item.size for item in items) for items in found]
    )
    return _arranged([*carried, *chain(*map(fitted, found, shares))])


def fitted(items: Iterable[Item], room: int) -> list[Item]:
    """The first of `items` that fit `room` tokens. The very first is cut short, if it must be."""
    kept: list[Item] = []
    for item in items:
        if (size := item.size) > room:
            if kept:
                break
            share = estimate_text(item.chunk.content) * room // size - FRAMING_TOKENS
            text = leading(item.chunk.content, max(share, _LEAST_TOKENS))
            return [Item(item.bound, replace(item.chunk, content=text), truncated=text != item.chunk.content)]
        kept.append(item)
        room -= size
    return kept


async def _read(plan: Plan, bound: Bound, query: str, earlier: str, room: int) -> list[Item]:
    """A source's chunks, best first: more than can fit, if it has that many."""
    name, required = bound.requirement.id, bound.requirement.required
    try:
        chunks = (Item(bound, chunk) for chunk in await _ranked(bound, query, earlier, room))
        items = list(_within(room, _distinct(item for item in chunks if item.chunk.content.strip())))
        problem = "gave nothing." if required and not items else ""
    except AmosError as error:
        items, problem = [], f"cannot be read. {error}"
    if problem and required:
        raise NotReadyError(
            plan.worker.title, [Gap(code="source_empty", message=f"The source {name} {problem}")]
        )
    if problem:
        plan.gaps.append(warning("source_skipped", f"The optional source {name} {problem}", f"source:{name}"))
    return items


async def _ranked(bound: Bound, query: str, earlier: str, room: int) -> Iterable[Chunk]:
    source = bound.source
    if not isinstance(source, LocalSource):
        return (await source.read(query, HOST_CHUNKS))[:HOST_CHUNKS]
    limit, characters = room // FRAMING_TOKENS + 1, room * MOST_CHARACTERS_PER_TOKEN
    # A follow-up may name nothing, so every third chunk goes to the messages before it.
    now, before = [
        await source.search(text, limit, characters=characters) if text else [] for text in (query, earlier)
    ]
    mixed = chain(*zip_longest(now[::2], now[1::2], before))
    return chain(filter(None, mixed), await source.beginning(characters))


def _within(room: int, items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        if (room := room - item.size) < 0:
            return


def _distinct(items: Iterable[Item]) -> Iterator[Item]:
    seen: set[str] = set()
    for item in items:
        if item.key not in seen:
            seen.add(item.key)
            yield item


def _arranged(items: Sequence[Item]) -> list[Item]:
    """Each file's chunks together and in their order, so that they read as it does.

    The best file of a source comes first. A whole source is in the order of its files whatever the message, which
    keeps the provider's cache for a follow-up.
    """
    by_source: dict[str, list[Item]] = {}
    for item in items:
        by_source.setdefault(item.source, []).append(item)
    return [item for _, mine in sorted(by_source.items()) for item in _in_order(mine)]


def _in_order(items: list[Item]) -> list[Item]:
    bound, names = items[0].bound, list(dict.fromkeys(item.chunk.name for item in items))
    if not (bound and isinstance(bound.source, LocalSource)):
        return items
    whole = sum(not item.is_result for item in items) >= (bound.state.chunks or 0)
    rank = {name: at for at, name in enumerate(sorted(names) if whole else names)}
    return sorted(items, key=lambda item: (rank[item.chunk.name], item.chunk.place or 0))
