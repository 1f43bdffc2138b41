"""Portable workers in the workbench. A worker has a session of its own, and messages there go to the worker."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.addons.workers import last_prefix as last_prefix
from amos_tui.addons.workers.history import WorkerSessionState, session_state_of
from amos_tui.agent.envelope import STOPPED
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.config.connectors import LAUNCH
from amos_tui.config.import_order import import_httpx
from amos_tui.schema.errors import AmosError, ConfigError, StoreError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Route
from amos_tui.schema.ports import Question
from amos_tui.store import sessions, workers
from amos_tui.tools.tool import Tool
from amos_tui.workbench.feature import Feature, Runner, RunRequest

if TYPE_CHECKING:
    from amos_tui.addons.workers.format.file import Worker
    from amos_tui.addons.workers.host import Host
    from amos_tui.addons.workers.plan import Plan


class Workers(Feature):
    """The feature that finds, plans and runs workers, and sends a worker session's messages to its worker."""

    worker_state: WorkerSessionState | None = None  # None in an ordinary session
    _spec: RunSpec | None = None  # of this session's latest run, for the bars
    _prefix = last_prefix.LastPrefix()  # stands in for that until there is one
    _asking: "asyncio.Task[None] | None" = None
    _asked: Question | None = None
    _selection: object = None  # the user's model when the session opened

    async def first_session(self) -> str | None:
        launch, folder = self.bench.launch, self.bench.launch.workspace.resolve()
        if launch.session or not (launch.resume and launch.worker):
            return None
        worker = await self.find(launch.worker, folder)
        latest = await self.bench.store.read(workers.latest_session, str(folder), worker.key)
        return latest.id if latest else None

    async def start(self) -> None:
        bench, launch = self.bench, self.bench.launch
        bench.channel.subscribe(self._follow)
        if launch.resume and not (launch.session or launch.worker or launch.interactive):
            for latest in await bench.store.read(sessions.recent, str(bench.workspace.root), 1):
                worker = await bench.store.read(workers.worker_of, latest.id)
                if worker:
                    text = (
                        "-c passed over this folder's latest session, which is a worker's. "
                        f"To go on with that, give --session {latest.id}."
                    )
                    bench.channel.publish(Announcement(text=text))

    async def session_opened(self) -> None:
        await self.close()
        self._spec, self._asked, self._selection = None, None, self._selected()
        self._prefix = last_prefix.LastPrefix()
        await self._refresh()
        if self.worker_state:
            with suppress(StoreError):  # whoever reads a damaged record is told of it
                self._prefix = await last_prefix.restore(self.bench.session, self.worker_state.started)
            self.bench.session.in_instructions = self._prefix.chunks
            self._ask_soon()

    async def close(self) -> None:
        if self._asking and self._asking is not asyncio.current_task():
            self._asking.cancel()
            await asyncio.wait([self._asking])

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if request.prompt is None and (last := self._spec):
            spec.route, spec.instructions, spec.toolbox = last.route, last.instructions, last.toolbox
            spec.state_messages, spec.permissions, spec.cache_prices = {}, last.permissions, last.cache_prices
        elif request.prompt is None and self.worker_state:
            spec.route, spec.state_messages = self.bench.session.state.route or spec.route, {}
            spec.instructions, spec.toolbox = list(self._prefix.instructions), self._prefix.toolbox

    def hidden_commands(self) -> list[str]:
        root, config = self.bench.workspace.root, self.bench.folders.config
        found = (
            self.runner()
            or any((f / "workers").is_dir() for f in (config, root / ".amos"))
            or any(root.glob("*.agent"))
        )
        return [] if found else ["agent"]

    def runner(self) -> Runner | None:
        return self._carry_on if self.worker_state else None

    @staticmethod
    async def load_code() -> None:
        """Import the worker modules in a thread, so that imports inside functions don't block the loop."""
        import_httpx()
        await asyncio.to_thread(import_module, "amos_tui.addons.workers.starting")

    async def find(self, given: str, folder: Path | None = None) -> "Worker":
        await self.load_code()
        from amos_tui.addons.workers.library import find

        return await asyncio.to_thread(
            find, given, folder or self.bench.workspace.root, self.bench.folders.config
        )

    def host(self) -> "Host":
        from amos_tui.addons.workers.host import Host, Listener

        bench = self.bench
        return Host(
            session=bench.session,
            workspace=bench.workspace,
            interaction=bench.interaction,
            settings=bench.settings,
            connectors=bench.connectors,
            base=self._base,
            own_tools=self._own_tools,
            max_steps=bench.launch.max_turns,
            starts_servers=bench.launch.trust,
            listener=Listener(on_spec=self._adopt),
        )

    def overridden(self, run_inputs: WorkerInputs) -> WorkerInputs:
        """`run_inputs` with the command line's connector and model, unless it names either itself."""
        launch = self.bench.launch
        if run_inputs.connector or run_inputs.model:
            return run_inputs
        return replace(
            run_inputs, connector=LAUNCH if launch.base_url else launch.connector, model=launch.model
        )

    async def plan(self, worker: "Worker", run_inputs: WorkerInputs) -> "Plan":
        from amos_tui.addons.workers.plan import make_plan

        return await make_plan(self.host(), worker, self.overridden(run_inputs))

    async def run(self, worker: "Worker", run_inputs: WorkerInputs) -> RunResult:
        """Start a worker, in a new session unless nothing has been said in this one.

        A worker never sees another conversation.
        """
        from amos_tui.addons.workers.starting import start

        state = self.bench.session.state
        if state.turn or state.window.items or self.worker_state or self.bench.session.last_evidence:
            await self.bench.switch_session(None)
        return await self._operate(lambda: start(self.host(), worker, self.overridden(run_inputs)))

    async def answer(self, run_inputs: WorkerInputs) -> RunResult:
        """Continue this session's worker, with the input and any other changes in `run_inputs`."""
        return await self._operate(lambda: self._carry_on(Prompt(text=run_inputs.input), run_inputs))

    async def _operate(self, work: Callable[[], Awaitable[RunResult]]) -> RunResult:
        async def noted() -> RunResult:
            try:
                return await work()
            finally:
                await self._refresh()

        return await self.bench.runs.operate("a worker's run", noted) or STOPPED

    async def _carry_on(self, prompt: Prompt, changes: WorkerInputs | None = None) -> RunResult:
        await self.load_code()
        from amos_tui.addons.workers.starting import carry_on

        changes = self.overridden(changes or WorkerInputs())
        if self._selected() != self._selection:  # chosen with /model, in this very session
            target = self.bench.connectors.active()
            changes = replace(changes, connector=target.connector, model=target.model)
        try:
            worker_state = await session_state_of(self.bench.session)
            assert worker_state
            return await carry_on(self.host(), worker_state, prompt, changes)
        finally:
            await self._refresh()

    async def _refresh(self) -> None:
        session = self.bench.session
        self.worker_state = await session_state_of(session) if session.state.seq else None

    async def _base(self, prompt: Prompt, route: Route) -> RunSpec:
        bench, target = self.bench, route.target
        try:
            bench.connectors.active()
        except ConfigError:  # such as --base-url with no --model: the worker's model is then the launch's
            bench.connectors.chosen_connector, bench.connectors.chosen_model = target.connector, target.model
            self._selection = self._selected()
        spec = await bench.prepare_run(RunRequest(prompt=prompt, route=route))
        window = bench.connectors.reported_windows.get((target.connector, target.model))
        if window and target.window_source == "guessed":
            spec.route = replace(route, target=replace(target, window=window, window_source="reported"))
        spec.permissions = bench.permissions.without_grants()
        spec.instructions = [part for part in spec.instructions if part.name == "result schema"]
        spec.take_steering = bench.runs.accept_steering()
        return spec

    async def _own_tools(self) -> dict[str, Tool]:
        with suppress(ConfigError):  # only its wait for the user's servers matters here
            await self.bench.prepare_run(RunRequest(prompt=Prompt(text="")))
        return self.mappable()

    def mappable(self) -> dict[str, Tool]:
        """The user's tools that a worker's tool name can be mapped to: all but the built-in ones."""
        return {name: tool for name, tool in self.bench.all_tools().items() if tool.source != "built-in"}

    def _adopt(self, spec: RunSpec) -> None:
        self._spec = spec

    def _selected(self) -> object:
        with suppress(ConfigError):
            return self.bench.connectors.selection()
        return None

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Changed) and signal.topic == "mode" and self._spec:
            self._spec.permissions.mode = self.bench.permissions.mode
        elif isinstance(signal, Changed) and signal.topic == "purge":  # the next run reads its sources afresh
            self._prefix = self._prefix.holding({})
            self.bench.session.in_instructions.clear()
            if self._spec:
                self._spec.instructions = [
                    part for part in self._spec.instructions if part.name != last_prefix.SOURCES
                ]
        elif isinstance(signal, Changed) and signal.topic == "busy" and not self.bench.runs.busy:
            self._ask_soon()

    def _ask_soon(self) -> None:
        """Open the worker's pending question, once. If it is dismissed, the next message answers it."""
        question, bench = self.worker_state and self.worker_state.question, self.bench
        if question and question != self._asked and bench.launch.interactive and not bench.session.read_only:
            self._asked, self._asking = question, asyncio.create_task(self._ask(question))
        elif not question:
            self._asked = None

    async def _ask(self, question: Question) -> None:
        try:
            if answer := await self.bench.interaction.ask(question):
                self._asked = None
                await self.bench.runs.send(Prompt(text=answer))
        except AmosError as error:
            self.bench.channel.publish(Announcement(text=str(error), level="error"))
