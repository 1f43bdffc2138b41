"""What is kept for workers between runs, as their commands read and change it."""

from typing import Any

from amos_tui.schema.values import Json
from amos_tui.store import source_index, workers
from amos_tui.store.database import Store
from amos_tui.store.workers import Kind, Version


async def entries(store: Store, worker: str, kind: Kind) -> dict[str, Any]:
    """A worker's saved bindings, mappings or proposals, by name."""
    return await store.read(workers.state, worker, kind)


async def put_entry(store: Store, worker: str, kind: Kind, name: str, value: object) -> None:
    await store.write(workers.put, worker, kind, name, value)


async def remove_entry(store: Store, worker: str, kind: Kind, name: str) -> None:
    await store.write(workers.remove, worker, kind, name)


async def versions(store: Store, worker: str) -> list[Version]:
    return await store.read(workers.versions, worker)


async def version_text(store: Store, worker: str, number: int) -> str | None:
    return await store.read(workers.version_text, worker, number)


async def receipts(store: Store, worker: str | None, run: str) -> list[Json]:
    return await store.read(workers.receipts, worker, run)


async def delete_receipt(store: Store, run: str) -> None:
    await store.write(workers.delete_receipt, run)


async def forget(store: Store, worker: str) -> None:
    """Remove all that is kept for a worker, and the index of every source."""
    await store.write(workers.forget, worker)
    await store.write(source_index.forget, None)
