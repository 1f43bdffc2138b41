"""The task editor: notes, receipts, revision history, and the model's two stores."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from amos_tui.commands.intents import OpenEvidence
from amos_tui.evidence.queries import Origin, latest_receipts
from amos_tui.schema.live import Changed
from amos_tui.schema.memory import Entry
from amos_tui.schema.tasks import UnknownAction
from amos_tui.schema.text import one_line, short_count
from amos_tui.schema.tokens import estimate_text
from amos_tui.session.queries import Revision, task_at, task_history
from amos_tui.tasks.view import task_view
from amos_tui.ui.dialogs.base import ZoomedView, show, titled
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, clip, spread, tab_strip
from amos_tui.ui.draw.pager import Pager
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.evidence.rows import record_line, short_time
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost
from amos_tui.ui.task import details
from amos_tui.ui.task.notes import NoteList
from amos_tui.workbench.features.memory import Memory

TABS = ("Task", "Receipts", "History", "Whiteboard and notes")
PAGE = 200
_TOPICS = ("task", "task lines", "evidence", "memory", "purge")


def _receipt_line(origin: Origin, width: int) -> Line:
    record = origin.record
    outcome = "unknown" if record.outcome.completion == "unknown" else record.outcome.label.partition(",")[0]
    right = [(f"{one_line(outcome, 20)}  {short_time(record.at)}", "muted")]
    return record_line(record, record.id, [(one_line(record.summary, 200), "")], right, width)


def _revision_line(revision: Revision, width: int) -> Line:
    left = [(f"{revision.number:>3} ", "accent"), (one_line(revision.summary, 200), "")]
    return spread(left, [(short_time(revision.at), "muted")], width)


def _entry_line(entry: Entry, width: int) -> Line:
    left = [
        (f"{entry.store:<11}", "secondary"),
        (one_line(entry.key), "bold"),
        (f" {one_line(entry.description)}", "muted"),
    ]
    return spread(left, [(f"{short_count(entry.tokens)} tokens", "muted")], width)


class TabBar(Canvas):
    """The task editor's row of tabs."""

    DEFAULT_CSS = "TabBar { height: 1; }"
    current = 0

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [clip([(" ", ""), *tab_strip(TABS, self.current)], width)]


class TaskEditor(ZoomedView):
    """The full-screen Task view, with a list for each tab beside the details of the selected row."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l", "turn(1)", "next tab", id="task.next_tab", key_display="←→"),
        Binding("left,h", "turn(-1)", "previous tab", id="task.previous_tab", show=False),
        Binding(
            "x",
            "evict",
            "move to evidence",
            id="task.evict",
            tooltip="Move a whiteboard entry or note to evidence",
        ),
        *(Binding(str(n + 1), f"tab({n})", name, show=False) for n, name in enumerate(TABS)),
    ]

    def __init__(self, host: SessionHost) -> None:
        super().__init__(host)
        self.notes = NoteList(
            host, "Pinned notes go in every request, word for word. Press n to add one.", zoomed=True
        )
        self.receipts = RowList[Origin](
            _receipt_line, "Every call that could change something leaves a receipt here."
        )
        self.history = RowList[Revision](_revision_line, "Every edit of the task is kept here.")
        self.memory = RowList[Entry](_entry_line, "The model keeps working notes here, with its store tools.")
        self._lists: list[RowList[Any]] = [self.notes, self.receipts, self.history, self.memory]
        self._tabs, self._detail = TabBar(), Pager()
        self._frame = titled(Vertical(*self._lists), TABS[0])
        self._limit = PAGE
        self._described: details.Paragraphs = []

    @property
    def rows(self) -> RowList[Any]:
        return self._lists[self._tabs.current]

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield Horizontal(self._frame, titled(Vertical(self._detail), "Detail"), classes="split")
        yield KeyHints()

    def on_mount(self) -> None:
        self.action_tab(0)

    def follow(self, signal: object) -> None:
        if isinstance(signal, Changed) and signal.topic in _TOPICS:
            self.amos.main.actions.start(self._reload)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "evict" or isinstance(self.rows.current, Entry)

    def action_turn(self, step: int) -> None:
        self.action_tab((self._tabs.current + step) % len(TABS))

    def action_tab(self, index: int) -> None:
        self._tabs.current, self._limit, self._frame.border_title = index, PAGE, TABS[index]
        self._tabs.redraw()
        for rows in self._lists:
            rows.display = rows is self.rows
        self.set_focus(self.rows)
        self.amos.main.actions.start(self._reload)

    def action_evict(self) -> None:
        async def evict(entry: Entry) -> None:
            kept = await self.bench.feature(Memory).evict([entry])
            self.amos.tell(f"Moved {entry.key} to {kept[entry.key]}.")

        if entry := self.memory.current:
            self.amos.main.actions.start(partial(evict, entry))

    def on_row_list_moved(self) -> None:
        self.refresh_bindings()
        self.amos.main.actions.start(self._describe)
        if self.rows.cursor == self._limit - 1:
            self._limit *= 2
            self.amos.main.actions.start(self._reload)

    def on_row_list_chosen(self) -> None:
        row = self.rows.current
        if isinstance(row, Origin | UnknownAction):
            self.amos.main.actions.open(
                OpenEvidence(query=row.record.id if isinstance(row, Origin) else row.id)
            )
        else:
            self._detail.focus()

    async def _reload(self) -> None:
        session, rows = self.bench.session, self.rows
        size = short_count(estimate_text(task_view(session.task)))
        self._frame.border_subtitle = Content(f"{size} tokens in every request")
        if rows is self.notes:
            self.notes.reload()
        elif rows is self.receipts:
            rows.set_items(await latest_receipts(session.store, session.id, self._limit))
        elif rows is self.history:
            rows.set_items(await task_history(session.store, session.task_id, self._limit))
        else:
            memory = self.bench.feature(Memory)
            rows.set_items([*memory.entries("whiteboard"), *memory.entries("notes")])

    async def _describe(self) -> None:
        session, row = self.bench.session, self.rows.current
        if isinstance(row, Revision):
            about = details.of_revision(row, await task_at(session.store, session.task_id, row.number))
        elif isinstance(row, Origin):
            about = details.of_receipt(row)
        elif isinstance(row, Entry):
            about = details.of_entry(row)
        elif self.rows is self.notes:
            about = details.of_row(row, session.task, self.bench.permissions.mode)
        else:
            about = []
        if row is self.rows.current and about != self._described:
            self._described = about
            self._detail.show_lines(partial(details.laid_out, about))


async def open_view(host: SessionHost) -> None:
    await host.bench.session.refresh_task()  # another session may share the task
    await show(host, TaskEditor(host))
