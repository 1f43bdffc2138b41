"""Bindings of a worker's sources to the user's files. A binding is only ever stored locally."""

from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from amos_tui.addons.workers.format.contracts import Requirement
from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.format.javascript import timestamp
from amos_tui.addons.workers.format.schemas import output_problem
from amos_tui.addons.workers.gaps import Gap, NotReadyError, warning
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.sources.local import LocalSource
from amos_tui.addons.workers.sources.preflight import issues
from amos_tui.addons.workers.sources.source import Source, SourceState
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.values import Json
from amos_tui.store import source_index, workers

ABOUT_AGE = ("freshness_unknown", "source_stale")


@dataclass
class Bound:
    """A source requirement, with the source that meets it and that source's current state."""

    requirement: Requirement
    source: Source
    state: SourceState
    saved: Json = field(default_factory=dict)  # the stored binding, if that is what is used

    @property
    def id(self) -> str:
        """The binding's id, which reveals nothing of its path."""
        return str(self.saved.get("id", f"run:{self.requirement.id}"))

    @property
    def revision(self) -> Json:
        state = self.state
        more = {"etag": state.etag, "modifiedAt": state.modified_at and timestamp(state.modified_at)}
        return revision_entry(state.revision, self.source) | {
            key: given for key, given in more.items() if given
        }


def revision_entry(revision: str, source: Source | None) -> Json:
    """A source's revision, in the form that a receipt uses."""
    if isinstance(source, LocalSource):
        return {"id": revision, "contentHash": revision, "idAttestation": "host-computed"}
    return {"id": revision, "idAttestation": "source-adapter"}


async def check_source(
    host: Host, worker: Worker, wanted: Requirement, path: str | None, pinned: str | None = None
) -> tuple[Bound | None, list[Gap]]:
    """Resolve a source and check it against its requirement. Returns it, if found, and any gaps.

    `path` overrides the saved binding, and an empty one means unbound.
    """
    session, subject = host.session, f"source:{wanted.id}"

    def gap(code: str, problem: str) -> Gap:
        message = f"The source {wanted.id} ({wanted.label}) {problem}"
        lenient = code in ABOUT_AGE and wanted.freshness and wanted.freshness.on_stale == "warn"
        return (
            warning(code, message, subject) if lenient else Gap(code=code, message=message, subject=subject)
        )

    source, saved = host.sources.get(wanted.id), {}
    if source and path:
        return None, [gap("duplicate_binding", "is provided by the host program, and bound to a path too.")]
    if not source and path is None:
        saved = (await session.store.read(workers.state, worker.key, "binding")).get(wanted.id, {})
        path, pinned = saved.get("path"), saved.get("revision")
        if saved and saved["reach"] != worker.reach:
            return None, [
                gap("binding_not_ready", "was bound before its tools or sources changed. Bind it again.")
            ]
    if not source and wanted.kind == "provider" and (path or wanted.required):
        return None, [
            gap("adapter_unavailable", "is an online service, which only a host program can provide.")
        ]
    if not source and not path:
        return None, [
            replace(gap("missing_binding", "is not bound."), flag=f"Give --source {wanted.id}=PATH.")
        ] * wanted.required
    source = source or LocalSource(
        host.path(path or ""), wanted, session.store, session.secrets, host.workspace
    )
    try:
        state = await source.describe()
    except AmosError as error:
        return None, [gap("binding_not_ready", f"is not usable. {error}")]
    gaps = [gap(*issue) for issue in issues(wanted, state, pinned)]
    if (schema := wanted.structure.json_schema) and state.kind == wanted.kind:
        problem = "it is not JSON" if state.data is None else output_problem(state.data, schema)
        if problem:
            gaps.append(gap("structure_missing", f"does not fit its schema: {problem}."))
    gaps += [warning("source_partial", f"The source {wanted.id}: {text}", subject) for text in state.warnings]
    return Bound(wanted, source, state, saved), gaps


def requirement(worker: Worker, name: str) -> Requirement:
    declared = {source.id: source for source in worker.definition.sources}
    if name not in declared:
        raise UsageError(f"{worker.title} has no source {name}. It has: {', '.join(declared) or 'none'}.")
    return declared[name]


async def bind(host: Host, worker: Worker, name: str, path: str) -> Bound:
    """Save a binding, pinned to what the path holds now. Raises NotReadyError if that will not do."""
    bound, gaps = await check_source(host, worker, requirement(worker, name), path)
    if not bound or any(gap.severity == "error" for gap in gaps):
        raise NotReadyError(worker.title, gaps)
    saved = {
        "id": str(uuid4()),
        "path": str(host.path(path)),
        "revision": bound.state.revision,
        "reach": worker.reach,
    }
    await host.session.store.write(workers.put, worker.key, "binding", name, saved)
    return bound


async def unbind(host: Host, worker: Worker, name: str) -> bool:
    """Remove a saved binding and the text that was indexed from it. False if it was not bound."""
    store = host.session.store
    if saved := (await store.read(workers.state, worker.key, "binding")).get(name):
        await store.write(workers.remove, worker.key, "binding", name)
        await store.write(source_index.forget, Path(saved["path"]))
    return bool(saved)
