"""Warning that another session works in the same folder."""

from amos_tui.schema.live import Announcement
from amos_tui.session.finding import open_in
from amos_tui.tools.repository import repository_top
from amos_tui.workbench.feature import Feature


class Neighbours(Feature):
    """Warns once: as the session opens if the other is in this process, or else before its first run."""

    _checked = False

    async def start(self) -> None:
        if any(other.workspace.root == self.bench.workspace.root for other in self.bench.neighbours):
            self._checked = True
            self._warn()

    async def safeguard(self) -> None:
        if not self._checked:
            self._checked, own = True, {other.session.id for other in self.bench.neighbours}
            if any(
                info.id not in own for info in await open_in(self.bench.session, self.bench.workspace.root)
            ):
                self._warn()

    def _warn(self) -> None:
        bench = self.bench
        how = "/worktree NAME" if bench.launch.interactive else "--worktree NAME"
        apart = f" {how} gives a session files of its own." if repository_top(bench.workspace.root) else ""
        text = f"Another session is open in this folder, so the two can change the same files.{apart}"
        bench.channel.publish(Announcement(text=text, level="warning"))
