"""The Changes pane: the files that this session has changed."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.commands.intents import OpenChanges
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.restores import RestoreEnded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import Changed
from amos_tui.schema.text import plural
from amos_tui.ui.changes.rows import file_row
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.panes.base import SidePane
from amos_tui.workbench.changes.comparing import FileDiff
from amos_tui.workbench.changes.touched import TouchedFiles

MOST_FILES = 12


class ChangesPane(SidePane):
    """The side pane that lists the changed files, the last changed first."""

    TITLE, ORDER, INTERVAL = "Changes", 25, 1.0
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter", "open", "review", id="changes.zoom", priority=True, tooltip="Review this file's changes"
        ),
    ]

    def compose(self) -> ComposeResult:
        self._rows, self._files = (
            RowList[FileDiff](file_row, always_marked=False),
            TouchedFiles(self.bench, MOST_FILES),
        )
        yield self._rows

    def concerns(self, signal: object) -> bool:
        match signal:
            case Logged(event=ToolFinished() as finished):
                return bool(finished.diff or finished.changed)
            case Logged(event=RestoreEnded()) | Changed(topic="session" | "purge"):
                self._files.forget()
                return True
        return isinstance(signal, Changed) and signal.topic == "files"

    async def reload(self) -> None:
        files, more = await self._files.latest()
        self._rows.set_items(files)
        self.want(len(files), "none yet")
        self.set_caption(f"{'the latest' if more else plural(len(files), 'file')} · f7 reviews")

    def on_row_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        self.amos.main.actions.open(OpenChanges(path=self._rows.current.path if self._rows.current else ""))
