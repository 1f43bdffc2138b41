"""The list of notes and actions, with the keys that edit them."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from amos_tui.schema.tasks import Note, UnknownAction
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.host import SessionHost
from amos_tui.ui.task.rows import TaskRow, task_line, task_rows
from amos_tui.workbench.features.task import Tasks


def edits_for(row: TaskRow | None) -> tuple[str, ...]:
    """The names of the edits that apply to a row."""
    if isinstance(row, UnknownAction):
        return ("prune",) if row.verdict else ("confirm",)
    if not isinstance(row, Note):
        return ()
    if row.status != "active":
        return ("prune",)
    return ("accept", "reject", "correct") if row.authority == "proposal" else ("correct", "resolve", "prune")


class NoteList(RowList[TaskRow]):
    """The list of task rows, used by both the Task pane and the task editor."""

    PLACE = "Task"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "edit('confirm')", "confirm", id="task.confirm", tooltip="Say what became of it"),
        Binding("a", "edit('accept')", "accept", id="task.accept", tooltip="Pin the model's proposal"),
        Binding("d", "edit('reject')", "reject", id="task.reject", tooltip="Decline the model's proposal"),
        Binding("n", "add", "new", id="task.add", tooltip="Add a note"),
        Binding("e", "edit('correct')", "correct", id="task.correct", tooltip="Correct the note"),
        Binding("r", "edit('resolve')", "resolve", id="task.resolve", tooltip="Resolve the note"),
        Binding("x", "edit('prune')", "remove", id="task.prune", tooltip="Remove the entry"),
        Binding(
            "p", "plan", "pin plan", id="task.plan", tooltip="Edit the last answer's plan, and pin its steps"
        ),
    ]

    def __init__(self, host: SessionHost, empty: str, *, zoomed: bool) -> None:
        super().__init__(task_line, empty, always_marked=zoomed)
        self._amos, self._zoomed, self._revision = host, zoomed, 0

    def reload(self) -> None:
        bench = self._amos.bench
        rows = task_rows(
            bench.session.task,
            bench.session.state.checklist,
            bench.feature(Tasks).guest_lines,
            settled=self._zoomed,
        )
        self._revision, current = bench.session.task.revision, self.current
        cursor = rows.index(current) if current in rows else None
        self.set_items(rows, cursor if self.has_focus or self._zoomed else 0)

    def on_row_list_moved(self) -> None:
        if self.has_focus:
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "edit" or parameters[0] in edits_for(self.current)

    def action_add(self) -> None:
        self._start("add")

    def action_edit(self, name: str) -> None:
        self._start(name, self.current)

    def action_plan(self) -> None:
        self._amos.main.actions.run_command("/context task plan")

    def _start(self, name: str, *row: TaskRow | None) -> None:
        from amos_tui.ui.task.editing import Editing

        edit = getattr(Editing(self._amos, self._revision, careful=not self._zoomed), name)
        self._amos.main.actions.start(lambda: edit(*row))
