"""A worker's memory and brain. They start from what its file holds, and additions are only stored locally."""

import re

from pydantic import Field

from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.tools.context import WorkerToolContext, private
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Json
from amos_tui.store import workers
from amos_tui.store.database import Store
from amos_tui.tools.tool import Arguments

MOST_ENTRIES = 2000
MOST_RELATED = 5


async def facts(store: Store, worker: Worker) -> dict[str, Json]:
    shipped = {
        f.key: {"value": f.value, "importance": f.importance, "tags": []} for f in worker.definition.memory
    }
    merged = shipped | await store.read(workers.state, worker.key, "memory")
    return {key: fact for key, fact in merged.items() if fact}  # a forgotten one is None


async def pages(store: Store, worker: Worker) -> dict[str, Json]:
    shipped = {page.title.casefold(): page.model_dump() for page in worker.definition.brain}
    return shipped | await store.read(workers.state, worker.key, "brain")


async def keep(worker_context: WorkerToolContext, kind: workers.Kind, name: str, entry: Json | None) -> None:
    session, key = worker_context.host.session, worker_context.worker.key
    held = await session.store.read(workers.state, key, kind)
    if entry and name not in held and sum(map(bool, held.values())) >= MOST_ENTRIES:
        raise ToolError(f"The {kind} is full, at {MOST_ENTRIES:,} entries.")
    await session.store.write(
        workers.put, key, kind, session.clean_text(name), entry and session.clean(entry)[0]
    )


class Key(Arguments):
    key: str = Field(min_length=1, max_length=200)


class Save(Key):
    value: str = Field(max_length=10_000)
    importance: float = Field(50, ge=0, le=100)
    tags: list[str] = Field([], max_length=20)


class Recall(Arguments):
    tag: str = ""


class Reflect(Arguments):
    focus: str = ""


@private("memory.save", "Remember a fact for later runs. The same key replaces it.", Save, "write")
async def save(given: Save, worker_context: WorkerToolContext) -> Json:
    await keep(worker_context, "memory", given.key, given.model_dump(exclude={"key"}))
    return {"status": "saved", "key": given.key}


@private("memory.recall", "List the facts that you remember, or those with a tag.", Recall)
async def recall(given: Recall, worker_context: WorkerToolContext) -> Json:
    known = await facts(worker_context.host.session.store, worker_context.worker)
    return {
        "memories": [
            {"key": key} | fact for key, fact in known.items() if not given.tag or given.tag in fact["tags"]
        ]
    }


@private("memory.forget", "Forget a fact.", Key, "write")
async def forget(given: Key, worker_context: WorkerToolContext) -> Json:
    if given.key not in await facts(worker_context.host.session.store, worker_context.worker):
        return {"error": f"Nothing is remembered under {given.key}."}
    await keep(worker_context, "memory", given.key, None)
    return {"status": "forgotten", "key": given.key}


@private("memory.reflect", "List your facts by their bearing on a topic, to merge or forget some.", Reflect)
async def reflect(given: Reflect, worker_context: WorkerToolContext) -> Json:
    known: list[Json] = [
        {"key": key} | fact
        for key, fact in (await facts(worker_context.host.session.store, worker_context.worker)).items()
    ]
    known.sort(
        key=lambda fact: (-_overlap(given.focus, f"{fact['key']} {fact['value']}"), -fact["importance"])
    )
    return {"memories": known}


class Remember(Arguments):
    title: str = Field(min_length=1, max_length=200)
    content: str = Field(max_length=50_000)
    source: str = Field(description="Where this came from")
    summary: str = ""
    links: list[str] = Field([], description="Titles of related pages")


class Lookup(Arguments):
    query: str


@private(
    "brain_remember", "Write a page of lasting knowledge. The same title replaces it.", Remember, "write"
)
async def brain_remember(given: Remember, worker_context: WorkerToolContext) -> Json:
    await keep(worker_context, "brain", given.title.casefold(), given.model_dump())
    return {"status": "saved", "title": given.title}


@private("brain_lookup", "Find a page of your knowledge, and those related to it.", Lookup)
async def brain_lookup(given: Lookup, worker_context: WorkerToolContext) -> Json:
    known = await pages(worker_context.host.session.store, worker_context.worker)
    scores = {
        name: 5 * _overlap(given.query, name) + _overlap(given.query, f"{page['summary']} {page['content']}")
        for name, page in known.items()
    }
    ranked = sorted(
        filter(scores.__getitem__, scores), key=lambda name: (name != given.query.casefold(), -scores[name])
    )
    if not ranked:
        return {"found": False, "titles": [page["title"] for page in known.values()]}
    linked = [name for name in map(str.casefold, known[ranked[0]]["links"]) if name in known]
    related = list(dict.fromkeys([ranked[0], *linked, *ranked]))[1 : 1 + MOST_RELATED]
    return {"found": True, "page": known[ranked[0]], "related": [known[name]["title"] for name in related]}


def _overlap(query: str, text: str) -> int:
    return len(set(re.findall(r"\w+", query.casefold())) & set(re.findall(r"\w+", text.casefold())))
