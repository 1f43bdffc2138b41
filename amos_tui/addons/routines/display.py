"""A routine's live tree in the Task pane."""

import asyncio

from amos_tui.addons.routines import tree
from amos_tui.addons.routines.progress import Progress
from amos_tui.schema.text import one_line
from amos_tui.workbench.features.task import Tasks

REDRAW_SECONDS = 0.1


class Display:
    """Keeps a routine's tree in the Task pane up to date."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._redraw: asyncio.TimerHandle | None = None

    def show(self, progress: Progress | None) -> None:
        """Draw the routine now, and again soon after each change. None clears it."""
        if self._redraw:
            self._redraw.cancel()
        self._redraw = None
        if not progress:
            self._tasks.show_lines("Routine", [])
            return
        progress.on_change = lambda: self._show_soon(progress)
        headline = ((one_line(tree.headline(progress)), ""),)
        self._tasks.show_lines("Routine", [headline, *map(tree.Row.spans, tree.rows(progress))])

    def _show_soon(self, progress: Progress) -> None:
        if not self._redraw:
            self._redraw = asyncio.get_running_loop().call_later(REDRAW_SECONDS, self.show, progress)
