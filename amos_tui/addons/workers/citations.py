"""What a worker's output may cite, and its citations as the receipt and the user get them."""

from collections.abc import Iterable

from amos_tui.addons.workers.evidence import Item
from amos_tui.addons.workers.sources.source import location_label, place_label
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.schema.events.tools import USER_SHELL, ToolFinished
from amos_tui.schema.events.workers import SourceRead, WorkerStarted
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.store import events


async def ids_shown(session: Session) -> dict[str, str]:
    """The evidence ids that the worker was shown, and so may cite, each with a name unless it is a chunk.

    They are its chunks, its attachments and the results of its tools that ran, not every record of the
    session.
    """
    names: dict[int | None, str] = {}
    kinds: list[type[Event]] = [WorkerStarted, SourceRead, ContextAdded, ToolFinished]
    for logged in await session.store.read(events.latest, session.id, kinds):
        match event := logged.event:
            case WorkerStarted() | SourceRead():
                names |= dict.fromkeys(event.chunks.values(), "")
            case ContextAdded():
                names[event.evidence] = event.label
            case ToolFinished() if event.outcome.completion != "not_started" and event.tool != USER_SHELL:
                names[event.evidence] = event.tool
    return {f"e{number}": name for number, name in names.items() if number}


def entry(cited: str, item: Item | None, name: str) -> Json:
    """A citation's entry in the receipt. Without an item it belongs to no source, and `name` says what it is."""
    return {
        "sourceRequirementId": item and item.source,
        "bindingId": item and item.bound and item.bound.id,
        "revision": (item and item.revision) or None,
        "location": (item and item.chunk.location) or None,
        "locationLabel": location_label(item.chunk.location) if item else f"evidence {cited}",
        "chunkId": cited,
        "file": (item.chunk.name if item else name) or None,
    }


def by_file(entries: Iterable[Json]) -> list[str]:
    """A line for each cited file, with the ids that lead to it and their places."""
    entries, files = list(entries), dict[str, list[str]]()
    several = len({cited["sourceRequirementId"] for cited in entries} - {None}) > 1
    for cited in entries:
        source, file = cited["sourceRequirementId"], cited.get("file")
        name = f"{file} ({source})" if file and source and several else file or source or "evidence"
        place = one_line(place_label("", cited["location"] or {}), 200)
        files.setdefault(one_line(name, 300), []).append(f"[{cited['chunkId']}] {place}".strip())
    return [f"{name}: {', '.join(places)}" for name, places in files.items()]
