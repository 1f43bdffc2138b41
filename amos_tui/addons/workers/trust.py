"""What the user has agreed to: a worker's exact text, and a capsule's exact code. A file can grant neither."""

from collections.abc import Awaitable, Callable, Collection

from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.format.javascript import artifact_digest
from amos_tui.schema.text import visible
from amos_tui.store import workers
from amos_tui.store.database import Store


async def consent(store: Store, worker: Worker) -> None:
    await store.write(workers.put, worker.definition.id, "consent", worker.key, worker.text)


async def agreed_text(store: Store, worker: Worker) -> tuple[bool, str | None]:
    """Whether the user agreed to this exact file, and the last text that they agreed to.

    That text, which may be from another path, is for comparison.
    """
    texts = await store.read(workers.state, worker.definition.id, "consent")
    return texts.get(worker.key) == worker.text, texts.get(worker.key) or next(reversed(texts.values()), None)


def digests(worker: Worker) -> dict[str, str]:
    """Each capsule's digest, worked out from its content."""
    return {
        c["name"].strip(): artifact_digest(c["artifact"]) for c in worker.raw.get("capabilityCapsules", ())
    }


async def quarantined(store: Store, worker: Worker, also_trusted: Collection[str] = ()) -> dict[str, str]:
    """Each capsule that may not run, and why."""
    trusted, real = await store.read(workers.state, "", "capsule"), digests(worker)
    reasons = {}
    for capsule in worker.definition.capability_capsules:
        name = capsule.name.strip()
        if real[name] != capsule.artifact.digest:
            reasons[name] = "its code does not match its digest, so it was changed after it was made"
        elif real[name] not in {*trusted, *also_trusted}:
            reasons[name] = f"you have not trusted its digest {real[name]}. Read it with /agent trust"
    return reasons


async def review_capsules(
    store: Store, worker: Worker, confirm: Callable[[str, str], Awaitable[bool]]
) -> list[str]:
    """Ask the user to trust each quarantined capsule's code. Returns a status line for each capsule."""
    reasons, real, lines = await quarantined(store, worker), digests(worker), []
    for capsule in worker.definition.capability_capsules:
        name = capsule.name.strip()
        if real[name] != capsule.artifact.digest:
            lines.append(f"{name} cannot be trusted: {reasons[name]}.")
        elif name not in reasons or await confirm(
            f"Let {name} run in the sandbox? Its digest is {real[name]}.", visible(capsule.artifact.source)
        ):
            await store.write(workers.put, "", "capsule", real[name], True)
            lines.append(f"{name} is trusted: {real[name]}")
        else:
            lines.append(f"{name} stays in quarantine.")
    return lines
