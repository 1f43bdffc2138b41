"""The Task pane: items that need the user's attention, then the notes that every request carries."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.commands.intents import OpenTask
from amos_tui.schema.live import Changed
from amos_tui.ui.panes.base import SidePane
from amos_tui.ui.task.notes import NoteList


class TaskPane(SidePane):
    """The side pane that lists unresolved actions, notes and the checklist."""

    TITLE = "Task"
    ORDER = 20
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.view('task')", "open", id="task.zoom", priority=True),
    ]

    def compose(self) -> ComposeResult:
        self._notes = NoteList(self.amos, "", zoomed=False)
        yield self._notes

    def concerns(self, signal: object) -> bool:
        return isinstance(signal, Changed) and signal.topic in ("task", "task lines", "session")

    async def reload(self) -> None:
        self._notes.reload()
        self.want(len(self._notes.items), "/pin adds a note")
        state = self.bench.session.task
        counts = {
            "to confirm (f10)": len(state.unresolved),
            "proposed": len(state.proposals),
            "pinned": len(state.pinned),
        }
        facts = [f"{count} {name}" for name, count in counts.items() if count]
        self.set_caption(" · ".join(facts))

    def on_row_list_chosen(self) -> None:
        self.amos.main.actions.open(OpenTask())
