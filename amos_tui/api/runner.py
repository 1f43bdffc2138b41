"""Running, aborting and resuming workers, without the workbench."""

import asyncio
import os
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from amos_tui.addons.workers.drafts import finish_abandoned
from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.format.javascript import as_text
from amos_tui.addons.workers.gaps import Gap
from amos_tui.addons.workers.history import session_state_of
from amos_tui.addons.workers.host import Host, Listener, ReceiptStore, Retriever, WorkerResult
from amos_tui.addons.workers.plan import make_plan
from amos_tui.addons.workers.sources.source import Source
from amos_tui.addons.workers.starting import carry_on, start
from amos_tui.agent.compaction import fold_algorithmically
from amos_tui.agent.spec import RunSpec
from amos_tui.api.callbacks import OnEvent
from amos_tui.api.events import Translator
from amos_tui.api.limits import Limits
from amos_tui.api.plugins import ClientModels, ModelClient, RunStorage, Unattended
from amos_tui.api.tools import Tool
from amos_tui.config.connectors import LAUNCH, ConnectorBook
from amos_tui.config.folders import find_folders
from amos_tui.config.sections.permissions import PermissionRules
from amos_tui.config.settings import Settings
from amos_tui.masking.secret_files import find_secret_files
from amos_tui.masking.secrets import Secrets
from amos_tui.providers.pool import ProviderPool
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.launch import Launch
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Api, Route
from amos_tui.schema.ports import Interaction, Mode
from amos_tui.schema.values import Json
from amos_tui.session.finding import find_info
from amos_tui.session.journal import Session
from amos_tui.session.opening import new_info, open_session
from amos_tui.store import workers
from amos_tui.store.database import Store
from amos_tui.tools.permissions import Permissions
from amos_tui.tools.toolbox import Toolbox
from amos_tui.tools.workspace import Workspace

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer


@dataclass(kw_only=True)
class Runner:
    """Runs workers for a host program. Use it in `async with`. Its runs may overlap."""

    model: str | ModelClient | None = None  # None: the one that each worker names
    connector: str | None = None
    base_url: str | None = None
    api: Api | None = None
    tools: Sequence[Tool] = ()
    sources: Mapping[str, Source | Path] = field(default_factory=dict)  # by the ids that workers give them
    retriever: Retriever | None = None
    receipts: ReceiptStore | None = None
    tracer: "Tracer | None" = None
    storage: RunStorage | Path | None = None  # None: in memory, for as long as the runner is open
    interaction: Interaction = field(default_factory=Unattended)
    mode: Mode = "ask"
    trusted_digests: Collection[str] = ()  # of capsules
    start_servers: bool = False  # the MCP servers that files name
    workspace: Path = field(default_factory=Path.cwd)
    home: Path | None = None  # of the settings and keys; None: the user's

    async def __aenter__(self) -> Self:
        folders, storage = find_folders(self.home), self.storage
        self._settings, self._secrets = Settings(folders.config_file), Secrets()
        launch = Launch(workspace=self.workspace, base_url=self.base_url, api=self.api)
        self._connectors = ConnectorBook(self._settings, folders, launch, self._secrets)
        self._pool = ProviderPool(self._connectors)
        self._own = None if self.model is None or isinstance(self.model, str) else ClientModels(self.model)
        self._workspace = Workspace(
            self.workspace,
            (folders.config, folders.data),
            lambda: self._settings.get(PermissionRules).blocklist,
        )
        self._secrets.add_settings(os.environ.items())
        for path in await asyncio.to_thread(find_secret_files, self._workspace.root):
            self._secrets.files.add(path)
        self._running: dict[asyncio.Task[WorkerResult], Translator] = {}
        self._saving = asyncio.Lock()
        if isinstance(storage, Path):
            self._store = await Store.open(storage)
        else:
            self._store = await Store.in_memory(await storage.load() if storage else None)
        return self

    async def __aexit__(self, *error: object) -> None:
        self.abort()
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._pool.close()
        await self._store.close()

    async def recover(self) -> list[Json]:
        """Finish the stored runs whose process was killed, and return their receipts, each only once."""
        if self._running and not isinstance(self.storage, Path):  # no lock tells them from the live ones
            raise UsageError("Recover before any run begins.")
        return await finish_abandoned(self._store)

    async def check(self, worker: Worker, parameters: Mapping[str, object] | None = None) -> list[Gap]:
        """List the gaps (errors and warnings) that running the worker would meet, without calling a model."""
        return (
            await make_plan(self._host(self._new_session()), worker, self._run_inputs(worker, parameters))
        ).gaps

    async def run(
        self,
        worker: Worker,
        text: str = "",
        *,
        parameters: Mapping[str, object] | None = None,
        files: Sequence[Path] = (),
        on_event: OnEvent | None = None,
    ) -> WorkerResult:
        """Run a worker, and return its result.

        Raises an AmosError, such as NotReadyError, if the run cannot begin. After that, a failure is returned
        as a result.
        """
        run_inputs = replace(self._run_inputs(worker, parameters), input=text, files=tuple(map(str, files)))
        return await self._watch(self._new_session(), lambda host: start(host, worker, run_inputs), on_event)

    async def resume(self, run_id: str, answer: str, *, on_event: OnEvent | None = None) -> WorkerResult:
        """Answer the question of a paused run. Nothing that it has done is repeated."""
        found = [r for r in await self._store.read(workers.receipts, None, run_id) if r["runId"] == run_id]
        if not found:
            raise UsageError(f"This runner's storage has no run {run_id}.")

        async def work(host: Host) -> WorkerResult:
            worker_state = await session_state_of(host.session)
            if not (worker_state and worker_state.question) or host.session.read_only:
                raise UsageError(f"The run {run_id} is not paused.")
            return await carry_on(
                host,
                worker_state,
                Prompt(text=answer),
                self._run_inputs(await worker_state.worker(self._store), None),
            )

        info = await find_info(self._store, found[0]["metadata"]["session"])
        return await self._watch(await open_session(self._store, info, self._secrets), work, on_event, run_id)

    def abort(self, run_id: str | None = None) -> None:
        """Stop one run, or all.

        Each returns as `cancelled`, with its receipt. Call it on the runner's event loop.
        """
        for task, watched in self._running.items():
            if run_id in (None, watched.run_id):
                task.cancel()

    async def _watch(
        self,
        session: Session,
        work: Callable[[Host], Coroutine[object, object, WorkerResult]],
        on_event: OnEvent | None,
        run_id: str = "",
    ) -> WorkerResult:
        if run_id and any(other.run_id == run_id for other in self._running.values()):
            raise UsageError(f"The run {run_id} is being resumed already.")
        ended: list[WorkerResult] = []
        watched = Translator(on_event)
        watched.run_id = run_id
        session.channel.subscribe(watched.follow)
        listener = Listener(on_tool=watched.tool_complete, on_end=ended.append)
        task = asyncio.create_task(work(replace(self._host(session), listener=listener)))
        self._running[task] = watched
        try:
            return await task
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            if not ended:
                raise AmosError("The run was aborted before it began.") from None
            return ended[-1]
        finally:
            session.lock.release()
            try:
                await to_completion(self._save())
            finally:
                del self._running[task]

    async def _save(self) -> None:
        if self.storage and not isinstance(self.storage, Path):
            async with self._saving:
                await self.storage.save(await self._store.snapshot())

    def _new_session(self) -> Session:
        return Session(self._store, new_info(str(self._workspace.root)), self._secrets)

    def _run_inputs(self, worker: Worker, parameters: Mapping[str, object] | None) -> WorkerInputs:
        paths = {name: str(source) for name, source in self.sources.items() if isinstance(source, Path)}
        return WorkerInputs(
            parameters={
                n: str(v) if isinstance(v, Path) else as_text(v) for n, v in (parameters or {}).items()
            },
            sources={
                source.id: paths[source.id] for source in worker.definition.sources if source.id in paths
            },
            connector=LAUNCH if self.base_url else self.connector,
            model=self.model if isinstance(self.model, str) else None,
        )

    def _host(self, session: Session) -> Host:
        return Host(
            session=session,
            workspace=self._workspace,
            interaction=self.interaction,
            settings=self._settings,
            connectors=self._connectors,
            base=partial(
                self._base,
                Limits(session, self._settings, self._own or self._pool, self._connectors, self.interaction),
            ),
            provided={tool.name: tool.for_core() for tool in self.tools},
            sources={name: source for name, source in self.sources.items() if not isinstance(source, Path)},
            target=self._own.target if self._own else None,
            retriever=self.retriever,
            receipts=self.receipts,
            tracer=self.tracer,
            starts_servers=self.start_servers,
            trusted_digests=self.trusted_digests,
        )

    async def _base(self, limits: Limits, prompt: Prompt, route: Route) -> RunSpec:
        spec = RunSpec(
            route=route,
            instructions=[],
            toolbox=Toolbox(()),
            permissions=Permissions(self._settings, self.mode).without_grants(),
            workspace=self._workspace,
            interaction=self.interaction,
            caller=limits.caller,
            compactor=fold_algorithmically,
            max_steps=1,  # the worker's run sets this, with the instructions and tools
        )
        spec.hooks += limits.hooks(spec)
        return spec
