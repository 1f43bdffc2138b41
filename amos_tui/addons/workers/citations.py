"""What a worker's output cites."""

import re
from collections.abc import Collection, Sequence

from amos_tui.addons.workers.evidence import Item
from amos_tui.addons.workers.sources.source import location_label
from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.schema.events.tools import USER_SHELL, ToolFinished
from amos_tui.schema.events.workers import WorkerStarted
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.store import events

MARKER = re.compile(r"\[cite:([^\s\[\]]+)\]")


async def ids_shown(session: Session) -> set[str]:
    """The evidence ids that the worker was shown, and so may cite.

    They are its chunks, its attachments and the results of its tools that ran, not every record of the
    session.
    """
    numbers = set[int | None]()
    for logged in await session.store.read(
        events.latest, session.id, [WorkerStarted, ContextAdded, ToolFinished]
    ):
        match event := logged.event:
            case WorkerStarted():
                numbers.update(event.chunks.values())
            case ContextAdded():
                numbers.add(event.evidence)
            case ToolFinished() if event.outcome.completion != "not_started" and event.tool != USER_SHELL:
                numbers.add(event.evidence)
    return {f"e{number}" for number in numbers if number}


def citations(output: str, items: Sequence[Item], shown: Collection[str]) -> tuple[list[Json], list[str]]:
    """The output's citations as receipt entries, and the cited ids that are invented.

    An id that is not among `items` belongs to no source.
    """
    supplied, names = {item.id: item for item in items}, dict.fromkeys(MARKER.findall(output))
    cited = [_entry(name, supplied.get(name)) for name in names if name in shown]
    return cited, [name for name in names if name not in shown]


def _entry(name: str, item: Item | None) -> Json:
    return {
        "sourceRequirementId": item and item.source,
        "bindingId": item and item.bound and item.bound.id,
        "revision": (item and item.revision) or None,
        "location": (item and item.chunk.location) or None,
        "locationLabel": location_label(item.chunk.location) if item else f"evidence {name}",
        "chunkId": name,
    }
