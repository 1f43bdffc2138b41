"""Warning that another session works in the same folder."""

import asyncio
from contextlib import suppress

from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.live import Announcement
from amos_tui.session.finding import open_in
from amos_tui.tools.repository import repository_top
from amos_tui.workbench.feature import Feature


class Neighbours(Feature):
    """Warns once: as the session opens if the other is in this process, or else after the first reply."""

    _warned = False
    _looking: "asyncio.Task[None] | None" = None

    async def start(self) -> None:
        self._unsubscribe = self.bench.channel.subscribe(self._follow)
        if any(other.workspace.root == self.bench.workspace.root for other in self.bench.neighbours):
            self._warn("Another session")

    async def close(self) -> None:
        self._unsubscribe()
        if self._looking:
            await self._looking

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Logged) and isinstance(signal.event, CallEnded) and not self._looking:
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        own = {other.session.id for other in self.bench.neighbours}
        with suppress(StoreError):  # the run meets the same fault, and reports it
            if not self._warned and any(info.id not in own for info in await open_in(self.bench.session)):
                self._warn("Another AMOS")

    def _warn(self, who: str) -> None:
        self._warned, bench = True, self.bench
        how = "/worktree NAME" if bench.launch.interactive else "--worktree NAME"
        apart = f" {how} gives a session files of its own." if repository_top(bench.workspace.root) else ""
        text = f"{who} is open in this folder, so the two can change the same files.{apart}"
        bench.channel.publish(Announcement(text=text, level="warning"))
