"""The workbench: one store, one current session, and the features that shape its runs."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Self, TypeVar, cast

from msgspec.structs import replace

from amos_tui import __version__
from amos_tui.agent.caller import Caller
from amos_tui.agent.compaction import fold_algorithmically
from amos_tui.agent.recovery import recover
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.config.connectors import ConnectorBook
from amos_tui.config.folders import find_folders
from amos_tui.config.logs import start_logging
from amos_tui.config.secrets import Secrets
from amos_tui.config.sections.general import General
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.config.sections.sharing import EvidenceSettings, TaskSettings
from amos_tui.config.settings import Key, Settings
from amos_tui.providers.pool import ProviderPool
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.discovery import subclasses_in
from amos_tui.schema.errors import UsageError
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Activity, Announcement, Changed, Channel
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Route
from amos_tui.schema.ports import Interaction, Mode
from amos_tui.session.finding import resumed_info
from amos_tui.session.journal import Session
from amos_tui.session.opening import new_info, open_session
from amos_tui.store import stopping
from amos_tui.store.database import Db, Store
from amos_tui.store.sessions import SessionInfo
from amos_tui.tools.permissions import Permissions
from amos_tui.tools.tool import Tool
from amos_tui.tools.toolbox import Toolbox
from amos_tui.tools.workspace import Workspace
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.runs import Runs

F = TypeVar("F", bound=Feature)
log = logging.getLogger(__name__)


class Workbench:
    """`channel` carries the current session's events and signals, and the workbench's own."""

    store: Store
    session: Session
    workspace: Workspace

    def __init__(self, launch: Launch, interaction: Interaction, channel: Channel | None = None) -> None:
        self.launch, self.interaction = launch, interaction
        self.channel = channel or Channel()
        self.folders = find_folders(launch.home)
        self.settings = Settings(self.folders.config_file)
        self.secrets = Secrets()
        self.connectors = ConnectorBook(self.settings, self.folders, launch, self.secrets)
        self.providers = ProviderPool(self.connectors)
        self.caller = Caller(self.providers)
        self.permissions = Permissions(self.settings, launch.mode or self.settings.get(General).mode)
        self.runs = Runs(self)
        self.loaded_tools: set[str] = set()
        self.given_route: Route | None = None
        self._features = {kind: kind(self) for kind in feature_classes()}
        self._cleanup = AsyncExitStack()
        self._leave_session = AsyncExitStack()

    async def __aenter__(self) -> Self:
        folders, spare = self.folders, self.launch.spare_store
        async with AsyncExitStack() as cleanup:
            self.store = await Store.open(folders.spare_store_file if spare else folders.store_file)
            cleanup.push_async_callback(self.store.close)
            cleanup.push_async_callback(self._leave_session.aclose)
            cleanup.push_async_callback(self.providers.close)
            start_logging(self.folders.log_file)
            log.info("AMOS %s started", __version__)
            await self._enter(await self._first_session())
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
        return cast(F, self._features[kind])

    def save_settings(self, changes: Mapping[str, object] | Mapping[Key, object]) -> None:
        """Save, and tell whatever shows a setting. A refusal or failure changes nothing."""
        self.settings.save(changes)
        self.connectors.learn_secrets()
        self.channel.publish(Changed(topic="settings"))

    def set_mode(self, mode: Mode) -> None:
        self.permissions.mode = mode
        self.channel.publish(Changed(topic="mode"))

    def all_tools(self) -> dict[str, Tool]:
        """The disabled ones too."""
        return {tool.name: tool for feature in self._features.values() for tool in feature.tools()}

    @contextmanager
    def on_route(self, route: Route) -> Iterator[None]:
        """The runs that are prepared inside take this route, whatever the rules and the usual model are."""
        self.given_route = route
        try:
            yield
        finally:
            self.given_route = None

    def spec(self, prompt: Prompt | None = None) -> RunSpec:
        """What a run would use if it started now. Raises ConfigError if no model is set up."""
        for feature in self._features.values():
            feature.check_spec()
        toolbox = Toolbox(self.all_tools().values(), self.loaded_tools)
        spec = RunSpec(
            route=self.given_route or Route(target=self.connectors.active()),
            instructions=[],
            toolbox=toolbox.without(self.settings.get(ToolSettings).disabled),
            permissions=self.permissions,
            workspace=self.workspace,
            interaction=self.interaction,
            caller=self.caller,
            compactor=fold_algorithmically,
            max_steps=self.launch.max_turns or self.settings.get(General).max_steps,
        )
        for feature in self._features.values():
            feature.shape(spec, prompt)
        return spec

    async def prepare_run(self, prompt: Prompt) -> RunSpec:
        for feature in self._features.values():
            await feature.before_run(prompt)
        return self.spec(prompt)

    async def finish_turn(self, result: RunResult) -> None:
        for feature in self._features.values():
            await feature.after_turn(result)

    async def switch_session(self, info: SessionInfo | None) -> None:
        """To a stored session, or to a new one. If it cannot be opened, the current one stays."""
        self.runs.require_idle("change sessions")
        if info and info.id == self.session.id and not self.session.read_only:
            return
        if info and Path(info.workspace) != self.workspace.root:
            raise UsageError(
                f"That session works in {info.workspace}. Open it with: amos --session {info.id}"
            )
        await self._switch(info)

    async def switch_to_new(self, doing: str, make: Callable[[Db], SessionInfo]) -> SessionInfo | None:
        """Store a whole session, and carry on in it. None if that was stopped, and then nothing is stored."""
        self.runs.require_idle("change sessions")
        before = self.session

        async def work() -> None:
            await self._wind_up()  # first, so that a copy holds how its jobs ended
            await to_completion(self._switch(await stopping.write(self.store, make)))

        await self.runs.chore(Activity(label=doing), work)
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
        named = [launch.session, *[await feature.first_session() for feature in self._features.values()]]
        info = await resumed_info(self.store, replace(launch, session=next(filter(None, named), None)))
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
        await recover(session)
        await self._leave_session.aclose()
        self._leave_session.callback(session.lock.release)
        self._leave_session.callback(session.channel.subscribe(self.channel.publish))
        self.session = session
        self.workspace = Workspace(Path(session.info.workspace), (self.folders.config, self.folders.data))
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


def feature_classes() -> list[type[Feature]]:
    return sorted(subclasses_in("amos_tui.workbench.features", Feature), key=lambda kind: kind.ORDER)
