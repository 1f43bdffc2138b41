"""One open session, and all that it owns: its runs, permissions, jobs and features."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self, TypeVar, cast

from msgspec.structs import replace

from amos_tui.agent.caller import Caller
from amos_tui.agent.compaction import fold_algorithmically
from amos_tui.agent.recovery import recover
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.config.sections.general import General
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.config.sections.sharing import EvidenceSettings, TaskSettings
from amos_tui.config.sections.worktrees import WorktreeSettings
from amos_tui.sandbox.scratch import scratch_path
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Activity, Announcement, Changed, Channel
from amos_tui.schema.models import Route
from amos_tui.schema.ports import Interaction, Mode
from amos_tui.session.finding import resumed_info
from amos_tui.session.journal import Session
from amos_tui.session.opening import new_info, open_session
from amos_tui.store.database import Store
from amos_tui.store.sessions import SessionInfo
from amos_tui.tools.permissions import Permissions
from amos_tui.tools.shell.confining import Confiner
from amos_tui.tools.tool import Tool
from amos_tui.tools.toolbox import Toolbox
from amos_tui.tools.workspace import Workspace
from amos_tui.undo.tracker import Tracker
from amos_tui.workbench.feature import ExternalAgent, Feature, Runner, RunRequest
from amos_tui.workbench.runs import Runs
from amos_tui.workbench.shared import Shared

F = TypeVar("F", bound=Feature)
_ANY_RUN = RunRequest()


class NotReportedError(ConfigError):
    """Raised when an external agent builds the requests, so AMOS has no window to measure."""


class Workbench:
    """One open session with its features.

    Several can be open on one `Shared`. Make one with `amos_tui.wiring.new_workbench`. `channel` carries its
    session's events and signals, its own, and those of the whole process.
    """

    session: Session
    workspace: Workspace
    tracker: Tracker

    def __init__(
        self,
        shared: Shared,
        launch: Launch,
        interaction: Interaction,
        channel: Channel,
        make_features: Callable[["Workbench"], Sequence[Feature]],
        command_packages: Sequence[str],
    ) -> None:
        self.shared = shared
        self.folders, self.settings, self.secrets = shared.folders, shared.settings, shared.secrets
        self.providers, self.save_settings = shared.providers, shared.save_settings
        self.connectors = shared.connectors.for_session()

        self.launch, self.interaction, self.channel = launch, interaction, channel
        self.caller = Caller(self.providers)  # with this session's caps and rules as its gates
        self._default_mode: Mode = "ask"
        self._last_mode: Mode | None = None
        self.permissions = Permissions(self.settings, self.usual_mode)
        self.confiner = Confiner(self.settings)
        self.runs = Runs(self)
        self.loaded_tools: set[str] = set()
        self.command_packages = command_packages
        self._features = {type(feature): feature for feature in make_features(self)}
        self._safeguarded: object = None  # the operation that the safeguards have passed
        self._cleanup = AsyncExitStack()
        self._leave_session = AsyncExitStack()

    @property
    def store(self) -> Store:
        return self.shared.store

    @property
    def neighbours(self) -> list["Workbench"]:
        """The other sessions that are open in this process."""
        return [other for other in self.shared.open if other is not self]

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as cleanup:
            await cleanup.enter_async_context(self.shared)
            cleanup.callback(self.shared.channel.subscribe(self.channel.publish))
            cleanup.push_async_callback(self._leave_session.aclose)
            await self._enter(await self._first_session())
            self.shared.open.append(self)
            cleanup.callback(self.shared.open.remove, self)
            if (
                self.launch.interactive
                and await self.confiner.works(self.workspace)
                and not self.tracker.problem
            ):
                self._default_mode = "edit"
                self.permissions.mode = self.usual_mode
            for warning in self.settings.warnings:
                self.channel.publish(Announcement(text=warning, level="warning"))
            for feature in self._features.values():
                cleanup.push_async_callback(feature.close)
                await feature.start()
            cleanup.push_async_callback(self.runs.stop)
            await self._announce_session()
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._cleanup.aclose()

    def feature(self, kind: type[F]) -> F:
        """The feature of that class, for a command or a view. Features are given the ones that they need."""
        return cast(F, self._features[kind])

    @property
    def usual_mode(self) -> Mode:
        """The mode that the launch or the settings choose. Failing that, it is `edit` where that is safe."""
        return self.launch.mode or self.settings.get(General).mode or self._default_mode

    @property
    def working_mode(self) -> Mode:
        """The mode that leaving plan mode leads to."""
        modes = (self.permissions.mode, self._last_mode, self.settings.get(General).mode, self._default_mode)
        return next(mode for mode in modes if mode and mode != "plan")

    def set_mode(self, mode: Mode) -> None:
        self._last_mode = self.working_mode
        self.permissions.mode = mode
        self.channel.publish(Changed(topic="mode"))

    def all_tools(self) -> dict[str, Tool]:
        """Every tool that the features offer, disabled ones included."""
        return {tool.name: tool for feature in self._features.values() for tool in feature.tools()}

    def hidden_commands(self) -> set[str]:
        return {name for feature in self._features.values() for name in feature.hidden_commands()}

    @property
    def external_agent(self) -> ExternalAgent | None:
        """The agent that runs the loop instead of AMOS, if one is chosen."""
        return next(filter(None, (feature.external_agent() for feature in self._features.values())), None)

    def runner(self) -> Runner:
        """What takes the next prompt: a worker, an external agent, or else our own loop."""
        offered = (feature.runner() for feature in reversed(self._features.values()))
        return next(filter(None, offered), self.runs.run_agent)

    async def safeguard(self) -> None:
        """Check the project's trust and learn its secrets, once in each operation.

        Every kind of run calls this.
        """
        operation = self.runs.operation
        if operation is None or operation is not self._safeguarded:
            for feature in self._features.values():
                await feature.safeguard()
            self._safeguarded = operation

    def spec(self, request: RunRequest = _ANY_RUN) -> RunSpec:
        """What a run would use if it started now. Raises ConfigError if no model is set up."""
        if agent := self.external_agent:
            raise NotReportedError(
                f"{agent.name} builds its own requests: {agent.context}. /runtime use amos goes back."
            )
        toolbox = Toolbox(self.all_tools().values(), self.loaded_tools)
        spec = RunSpec(
            route=request.route or Route(target=self.connectors.active()),
            instructions=[],
            toolbox=toolbox.without(self.settings.get(ToolSettings).disabled),
            permissions=self.permissions,
            workspace=self.workspace,
            interaction=self.interaction,
            caller=self.caller,
            compactor=fold_algorithmically,
            unattended=not self.launch.interactive,
            max_steps=self.launch.max_turns or self.settings.get(General).max_steps,
        )
        for feature in self._features.values():
            feature.configure_run(spec, request)
        return spec

    async def prepare_run(self, request: RunRequest) -> RunSpec:
        """Let the features check and load what a run of our loop needs, and return its spec."""
        await self.safeguard()
        for feature in self._features.values():
            await feature.before_run(request)
        return self.spec(request)

    async def finish_turn(self, result: RunResult) -> None:
        for feature in self._features.values():
            await feature.after_turn(result)

    async def switch_session(self, info: SessionInfo | None) -> None:
        """Switch to a stored session, or with None to a new one.

        If it cannot be opened, the current one stays.
        """
        self.runs.require_idle("change sessions")
        if info and info.id == self.session.id and not self.session.read_only:
            return
        if info and Path(info.workspace) != self.workspace.root:
            raise UsageError(
                f"That session works in {info.workspace}. Open it with: amos --session {info.id}"
            )
        await self._switch(info)

    async def switch_to_new(
        self, doing: str, make: Callable[[], Awaitable[SessionInfo]]
    ) -> SessionInfo | None:
        """Store the session that `make` builds, and switch to it.

        Returns None if that was stopped, and then nothing is stored.
        """
        self.runs.require_idle("change sessions")
        before = self.session

        async def work() -> None:
            await self._wind_up()  # first, so that a copy holds how its jobs ended
            await to_completion(self._switch(await make()))

        await self.runs.run_store_operation(Activity(label=doing), work)
        return None if self.session is before else self.session.info

    async def _switch(self, info: SessionInfo | None) -> None:
        session = await self._open(info, self.workspace.root)
        await self._wind_up()
        await self._enter(session)
        await self._announce_session()

    async def _wind_up(self) -> None:
        for feature in self._features.values():
            await feature.session_closing()

    async def rename_session(self, info: SessionInfo, title: str) -> None:
        if info.id == self.session.id:
            await self.session.update_info(title=title)
            return
        other = Session(self.store, info, self.secrets)
        try:
            await other.update_info(title=title)
        finally:
            other.lock.release()

    async def _first_session(self) -> Session:
        launch, root = self.launch, self.launch.workspace.resolve()
        if launch.worktree:
            from amos_tui.project.worktrees.making import enter

            root, is_new, news = await enter(
                root, launch.worktree, self.settings.get(WorktreeSettings).folder
            )
            self.channel.publish(Announcement(text=news))
            launch = replace(
                launch, resume=launch.resume and not is_new
            )  # an earlier one may have had its name
        named = [launch.session, *[await feature.first_session() for feature in self._features.values()]]
        info = await resumed_info(
            self.store, replace(launch, workspace=root, session=next(filter(None, named), None))
        )
        if info and not launch.attach_here and not (root := Path(info.workspace)).is_dir():
            raise UsageError(
                f"Session {info.id} worked in {info.workspace}, which is gone. "
                f"To move it to this folder, run: amos --session {info.id} --attach-here"
            )
        for feature in self._features.values():
            await feature.workspace_found(root)
        session = await self._open(info, root)
        if launch.attach_here:
            await session.update_info(workspace=str(root))
        return session

    async def _open(self, info: SessionInfo | None, folder: Path) -> Session:
        task_id = self.settings.get(TaskSettings).id
        if info:
            return await open_session(self.store, info, self.secrets, task_id)
        info = new_info(str(folder), namespace=self.settings.get(EvidenceSettings).namespace)
        session = Session(self.store, info, self.secrets, task_id=task_id)
        if task_id:
            await session.refresh_task()
        return session

    async def _enter(self, session: Session) -> None:
        workspace = Workspace(
            Path(session.info.workspace),
            (self.folders.config, self.folders.data),
            lambda: self.permissions.blocklist,
            scratch_path(session.id),
            self.launch.added_folders,
        )
        self.permissions.worktree = workspace.worktree
        session.changes = tracker = Tracker(session, workspace)
        await tracker.recover()
        await recover(session)
        tracker.forget_recovered()
        await self._leave_session.aclose()
        self._leave_session.callback(session.lock.release)
        self._leave_session.push_async_callback(tracker.shut)
        self._leave_session.callback(session.channel.subscribe(self.channel.publish))
        self.session, self.workspace, self.tracker = session, workspace, tracker
        self.permissions.session_grants.clear()

    async def _announce_session(self) -> None:
        for feature in self._features.values():
            await feature.session_opened()
        self.channel.publish(Changed(topic="session"))
        if self.session.read_only:
            text = (
                "This session is open in another AMOS, so it is read-only here. /fork carries on in a copy."
            )
            self.channel.publish(Announcement(text=text, level="warning"))
