"""Getting undo ready ahead of the first command, and telling of a restore that was cut off."""

from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.live import Announcement
from amos_tui.workbench.changes.restores import unfinished
from amos_tui.workbench.feature import Feature


class Undo(Feature):
    """Has the workspace read while the model thinks, unless no command is likely to run."""

    async def start(self) -> None:
        self._unsubscribe = self.bench.channel.subscribe(self._follow)

    async def session_opened(self) -> None:
        session = self.bench.session
        if session.state.seq and not session.read_only and (left := await unfinished(session)):
            text = f"A restore of files was cut off ({left.began.summary}). /rewind finish completes it."
            self.bench.channel.publish(Announcement(text=text, level="warning"))

    async def close(self) -> None:
        self._unsubscribe()

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Logged) and isinstance(signal.event, RequestSent):
            bench = self.bench
            if bench.permissions.mode in ("edit", "auto", *["ask"] * bench.launch.interactive):
                bench.tracker.start()
