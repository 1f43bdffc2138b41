"""The routines feature. The rest is imported only when a session has a routine, or the user asks for one."""

from typing import TYPE_CHECKING

from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.routines import RoutineStarted, RoutineStopped
from amos_tui.schema.live import Announcement
from amos_tui.store import events
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.limits import Limits
from amos_tui.workbench.features.memory import Memory
from amos_tui.workbench.features.task import Tasks
from amos_tui.workbench.features.trust import Trust

if TYPE_CHECKING:
    from amos_tui.addons.routines.service import RoutineService


class Routines(Feature):
    """The feature that holds the session's RoutineService, and announces an unfinished routine."""

    def __init__(
        self, bench: Workbench, limits: Limits, memory: Memory, tasks: Tasks, trust: Trust, helpers: Helpers
    ) -> None:
        super().__init__(bench)
        self._needs = (limits, memory, tasks, trust, helpers)
        self._service: RoutineService | None = None

    def service(self) -> "RoutineService":
        """The current session's RoutineService, created on first use."""
        if not self._service:
            from amos_tui.addons.routines.service import RoutineService

            self._service = RoutineService(self.bench, *self._needs)
        return self._service

    def hidden_commands(self) -> list[str]:
        folders = (self.bench.folders.config, self.bench.workspace.root / ".amos")
        return (
            [] if self._service or any((folder / "routines").is_dir() for folder in folders) else ["routine"]
        )

    async def session_opened(self) -> None:
        await self.close()
        session = self.bench.session
        kinds = (RoutineStarted, RoutineStopped)
        last = await session.store.read(events.latest, session.id, kinds, 1) if session.state.seq else []
        event = last[0].event if last else None
        if not event or (isinstance(event, RoutineStopped) and event.ending in ("completed", "cancelled")):
            return
        try:
            progress = await self.service().latest()
        except ConfigError as error:
            self._say(f"This session's routine cannot be read, so it cannot go on. {error}")
            return
        if progress.is_open and self.bench.launch.interactive:
            self._say(
                f"The routine {progress.started.name} is {progress.state}. /routine inspect says what is next."
            )

    async def close(self) -> None:
        if self._service:
            self._service.close()
        self._service = None

    def _say(self, text: str) -> None:
        self.bench.channel.publish(Announcement(text=text, level="warning"))
