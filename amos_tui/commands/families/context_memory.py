"""/context memory: the whiteboard and the notes."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.context.budget import range_limit
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line, short_size
from amos_tui.workbench.features.memory import Memory

STORES = ("whiteboard", "notes")


def _missing(store: str, key: str) -> UsageError:
    return UsageError(f"There is no {key} in {store}. /context memory lists the keys.")


@command("context memory", "List the whiteboard and the notes")
async def listing(call: Invocation) -> Result:
    rows = [
        (
            store,
            e.key,
            e.description,
            short_size(e.size),
            e.priority + (", kept" if e.pinned else ""),
            e.scope,
        )
        for store in STORES
        for e in call.bench.feature(Memory).entries(store)
    ]
    note = "" if rows else "The whiteboard and the notes are empty. The model fills them with store_set."
    return Table(
        title="Memory",
        columns=("store", "key", "description", "size", "priority", "scope"),
        rows=rows,
        note=note,
    )


@command("context memory get", "Show an entry", "STORE KEY", complete=lambda _: STORES)
async def get(call: Invocation) -> Result:
    store, key = call.words(2)
    if not (entry := next((e for e in call.bench.feature(Memory).entries(store) if e.key == key), None)):
        raise _missing(store, key)
    return Text(text=entry.text, syntax="json" if entry.structured else "text", data=entry.value)


@command("context memory set", "Write an entry", "STORE KEY TEXT", complete=lambda _: STORES)
async def write(call: Invocation) -> Result:
    (store, key), text = call.words_then_text(2)
    room = range_limit(call.bench.spec().budget(call.bench.session)) // 2
    _, evicted = await call.bench.feature(Memory).set(store, key, text, one_line(text, 60), room=room)
    moved = "".join(f" {other} moved to evidence, as {record}." for other, record in evicted.items())
    return Text(text=f"Stored {key} in {store}.{moved}")


@command("context memory delete", "Delete an entry", "STORE KEY", complete=lambda _: STORES)
async def delete(call: Invocation) -> Result:
    store, key = call.words(2)
    if not await call.bench.feature(Memory).delete(store, key):
        raise _missing(store, key)
    return Text(text=f"Deleted {key} from {store}.")
