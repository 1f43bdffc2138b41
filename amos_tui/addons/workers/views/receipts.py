"""Workers' receipts: a list, and each in full."""

import json
from datetime import datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.ui.dialogs.base import ZoomedView, show, titled
from amos_tui.ui.draw.lines import Line, spread
from amos_tui.ui.draw.pager import Pager
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.draw.sections import entry_lines, section_lines
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost


class Receipts(ZoomedView):
    """The screen that lists runs beside the selected run's receipt."""

    DEFAULT_CSS = """
    Receipts.-wide .split > #runs { width: 56; }
    Receipts.-narrow .split > #runs { height: 5; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "raw", "JSON", id="receipts.raw"),
        Binding("c", "copy", "copy", id="receipts.copy"),
        Binding("o", "open_session", "open its session", id="receipts.session"),
        Binding("tab", "app.focus_next", "other side"),
    ]

    def __init__(self, host: SessionHost, receipts: list[Json]) -> None:
        super().__init__(host)
        self._runs = RowList(_row, "No worker has run yet. /agent opens one.")
        self._pager, self._receipts, self._raw = Pager(), receipts, False

    def compose(self) -> ComposeResult:
        with Horizontal(classes="split"):
            yield titled(Vertical(self._runs, id="runs"), "Runs")
            yield titled(Vertical(self._pager), "Receipt")
        yield KeyHints()

    def on_mount(self) -> None:
        self._runs.set_items(self._receipts)

    def on_row_list_moved(self) -> None:
        from amos_tui.addons.workers.receipt_text import receipt_sections

        if (receipt := self._runs.current) and self._raw:
            self._pager.show_text(_json(receipt), "json")
        elif receipt:
            sections = receipt_sections(receipt)
            self._pager.show_lines(lambda width: section_lines(sections, width))

    def action_raw(self) -> None:
        self._raw = not self._raw
        self.on_row_list_moved()

    def action_copy(self) -> None:
        if receipt := self._runs.current:
            self.amos.app.copy(_json(receipt), "the receipt")

    def action_open_session(self) -> None:
        if receipt := self._runs.current:
            self.action_close()
            self.amos.main.actions.run_command(f"/session load {receipt['metadata']['session']}")


def _json(receipt: Json) -> str:
    return json.dumps(receipt, indent=2, ensure_ascii=False)


def _row(receipt: Json, width: int) -> Line:
    from amos_tui.addons.workers.receipt_text import run_mark

    name = entry_lines(f"{run_mark(receipt)} {one_line(receipt['metadata']['agentName'])}", 200)[0]
    when = datetime.fromisoformat(receipt["startedAt"]).astimezone()
    return spread(name, [(f"{receipt['status']}  {when:%b %d %H:%M}", "muted")], width)


async def open_view(host: SessionHost, receipts: list[Json]) -> None:
    await show(host, Receipts(host, receipts))
