"""The Evidence pane: the latest records, and whether the model still sees each."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.commands.intents import OpenEvidence
from amos_tui.evidence.queries import count_records, recent_records
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.live import Changed
from amos_tui.schema.text import plural
from amos_tui.ui.draw.lines import Line, width_of
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.evidence.rows import WindowPresence, detail_of, record_line, subject_of
from amos_tui.ui.panes.base import SidePane

LATEST = 40
LEAST_SUBJECT = 16  # cells; a success's detail is dropped if the subject would get fewer
EMPTY = "Every tool result is kept here, whole, even once it has left the window. F3 searches them all."


class EvidencePane(SidePane):
    """The side pane that lists the session's latest records."""

    TITLE = "Evidence"
    ORDER = 30
    DEFAULT_CSS = "EvidencePane { height: 1fr; min-height: 4; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", id="evidence.open", priority=True, tooltip="Read the record"),
        Binding("c", "jump", "turn", id="evidence.show_turn", tooltip="Jump to its turn in the conversation"),
        Binding("slash", "screen.view('evidence')", "search", id="evidence.zoom"),
    ]

    def compose(self) -> ComposeResult:
        self._rows = RowList[EvidenceRecord](self._row, EMPTY, always_marked=False)
        yield self._rows

    def concerns(self, signal: object) -> bool:
        if isinstance(signal, Changed):
            return signal.topic in ("evidence", "session", "purge")
        return isinstance(signal, Logged) and isinstance(signal.event, WindowEdited)

    async def reload(self) -> None:
        session, rows = self.bench.session, self._rows
        records = await recent_records(session.store, session.id, LATEST)
        total = len(records) if len(records) < LATEST else await count_records(session.store, session.id)
        self._where = WindowPresence(session)
        rows.set_items(
            records, records.index(rows.current) if rows.has_focus and rows.current in records else 0
        )
        self.set_caption(plural(total, "record") if total else "")

    def on_row_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        self.amos.main.actions.open(OpenEvidence(query=self._rows.current.id if self._rows.current else ""))

    def action_jump(self) -> None:
        from amos_tui.ui.evidence.actions import jump_to_turn

        if record := self._rows.current:
            self.amos.main.actions.start(lambda: jump_to_turn(self.amos, record))

    def _row(self, record: EvidenceRecord, width: int) -> Line:
        right = [detail_of(record, width // 4), self._where.of(record)]
        room = width - width_of(right) - len(f"{record.id:3} ✓ {record.tool}  ")
        if room < LEAST_SUBJECT and record.outcome.ok:
            room += width_of([right.pop(0)])
        return record_line(record, record.id, [(subject_of(record, room), "muted")], right, width)
