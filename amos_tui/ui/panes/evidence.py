"""The Evidence pane: what the latest answers cite, and what the model no longer sees."""

from itertools import islice
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from amos_tui.commands.intents import OpenEvidence
from amos_tui.evidence.citations import claims_in
from amos_tui.evidence.queries import count_records, numbered_records
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.live import Changed
from amos_tui.schema.text import plural
from amos_tui.ui.draw.lines import Line, clip, width_of
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.evidence.rows import record_line, subject_of
from amos_tui.ui.panes.base import SidePane

MOST_ROWS, ANSWERS_READ = 5, 3


class EvidencePane(SidePane):
    """The side pane that lists those records."""

    TITLE = "Evidence"
    ORDER, INTERVAL = 30, 1.0
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", id="evidence.open", priority=True, tooltip="Read the record"),
        Binding("c", "jump", "turn", id="evidence.show_turn", tooltip="Jump to its turn in the conversation"),
        Binding("slash", "screen.view('evidence')", "search", id="evidence.zoom"),
    ]

    def compose(self) -> ComposeResult:
        self._rows = RowList[EvidenceRecord | str](_row, always_marked=False)
        yield self._rows

    def concerns(self, signal: object) -> bool:
        if isinstance(signal, Changed):
            return signal.topic in ("evidence", "session", "purge")
        return isinstance(signal, Logged) and isinstance(signal.event, WindowEdited | RunEnded)

    async def reload(self) -> None:
        session, rows = self.bench.session, self._rows
        items = session.state.window.items.values()
        answers = islice(
            (item.message.text for item in reversed(items) if item.kind == "answer"), ANSWERS_READ
        )
        names = {name for answer in answers for _, cited, _ in claims_in(answer) for name in cited}
        cited = sorted((int(name[1:]) for name in names if name[1:].isdigit()), reverse=True)
        whole = {item.evidence for item in items if not item.folded}.union(session.in_instructions, cited)
        gone = (number for number in range(session.last_evidence, 0, -1) if number not in whole)
        listed: list[EvidenceRecord | str] = []
        for heading, numbers in (("Cited", iter(cited)), ("Not in the window", gone)):
            records = await numbered_records(session.store, session.id, list(islice(numbers, MOST_ROWS)))
            listed += [heading, *records] if records else []
        rows.set_items(listed, listed.index(rows.current) if rows.has_focus and rows.current in listed else 1)
        saved = plural(await count_records(session.store, session.id), "record")
        self.want(len(listed), f"{saved} saved" if session.last_evidence else "none yet")
        self.set_caption(f"{saved} · f3 searches")

    def on_row_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        row = self._rows.current
        self.amos.main.actions.open(OpenEvidence(query=row.id if isinstance(row, EvidenceRecord) else ""))

    def action_jump(self) -> None:
        from amos_tui.ui.evidence.actions import jump_to_turn

        if isinstance(record := self._rows.current, EvidenceRecord):
            self.amos.main.actions.start(lambda: jump_to_turn(self.amos, record))


def _row(row: EvidenceRecord | str, width: int) -> Line:
    if isinstance(row, str):
        return clip([(row, "secondary bold")], width)
    right = [("purged", "warning")] * row.purged
    room = width - width_of(right) - len(f"{row.id:3} ✓ {row.tool} ")
    return record_line(row, row.id, [(subject_of(row, room), "muted")], right, width)
