"""The zoomed Context view: the items of the next request, past requests, and a compaction's preview."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from amos_tui.context.inventory import ContextRow
from amos_tui.context.summary import body_of
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line
from amos_tui.ui.context.tabs import Detail, ItemsTab, PreviewTab, RequestsTab, Tab
from amos_tui.ui.dialogs.base import ReloadingView, show, titled
from amos_tui.ui.draw.bars import legend_line, stacked_bar, totals_line
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import BLANK, Line, clip, spread, tab_strip, width_of
from amos_tui.ui.draw.pager import Pager
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost
from amos_tui.ui.signals import Measured
from amos_tui.workbench.window import edits

_ITEM_ACTIONS = ("pin", "drop", "restore", "edit", "order")


class Heading(Canvas):
    """The top of the Context view: the stacked bar, its legend, the tabs and the totals."""

    def __init__(self, view: "ContextView") -> None:
        super().__init__()
        self._view = view

    def draw(self, width: int, height: int) -> Sequence[Line]:
        view, measured = self._view, self._view.amos.main.gauge.latest
        tabs = (*tab_strip((tab.NAME for tab in view.tabs), view.tabs.index(view.tab)), (" ", ""))
        if view.sub_run:
            return [clip([(one_line(view.sub_run.info.title), "bold")], width), BLANK, tabs]
        if not (budget := measured.budget):
            return [clip([(one_line(measured.problem, width), "warning")], width), BLANK, tabs]
        totals = totals_line(budget, min(32, width - width_of(tabs) - 1))
        return [stacked_bar(budget, width), legend_line(budget, width), spread(tabs, totals, width)]


class ContextView(ReloadingView):
    """The full-screen Context view, with a list and a detail side for each tab."""

    DEFAULT_CSS = "ContextView #heading { height: 5; }"
    AUTO_FOCUS = "RowList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l", "turn(1)", "next tab", key_display="←→", id="context.next_tab"),
        Binding("left,h", "turn(-1)", "previous tab", id="context.previous_tab", show=False),
        *(Binding(str(index + 1), f"tab({index})", "tab", show=False) for index in range(3)),
        Binding(
            "p", "pin", "keep", id="context.pin", tooltip="Keep the item through compaction, or release it"
        ),
        Binding("d", "drop", "drop", id="context.drop", tooltip="Drop the item, or switch the part off"),
        Binding(
            "r", "restore", "restore", id="context.restore", tooltip="Restore the item, or switch the part on"
        ),
        Binding("e", "edit", "edit", id="context.edit", tooltip="Edit the summary"),
        Binding(
            "v", "show_as", "changes/body/bytes", id="context.show_as", tooltip="Show the request another way"
        ),
        Binding("c", "command('/context compact')", "compact", id="context.compact"),
        Binding("u", "command('/uncompact')", "uncompact", id="context.undo"),
        Binding("o", "order", "order", id="context.order", tooltip="List by size, or as sent"),
        Binding("y", "copy", "copy", id="context.copy", tooltip="Copy the text or the exact body"),
        Binding("f2", "close", "close", show=False),
    ]

    def __init__(self, host: SessionHost, tabs: Sequence[Tab[Any]], first: int = 0) -> None:
        """`tabs` start with the items and the requests. Those of a sub-run are only to be read."""
        super().__init__(host)
        self._items, self._requests = cast(ItemsTab, tabs[0]), cast(RequestsTab, tabs[1])
        self.tabs, self.tab = tabs, tabs[first]
        self.sub_run = self.tab.session if self.tab.session.parent else None
        self.rows = RowList[Any](lambda row, width: self._listed.row(row, width))
        self.pager, self._heading = Pager(), Heading(self)
        self._list_frame, self._detail_frame = Vertical(self.rows), Vertical(self.pager)
        self._listed: Tab[Any] = self.tab  # whose rows are in the list, while the next tab loads
        self._detail = Detail(title="")
        self._shown: object = self

    def compose(self) -> ComposeResult:
        whose = "a sub-agent's window" if self.sub_run else "the next request, estimated"
        yield titled(Vertical(self._heading, id="heading"), f"Context · {whose}")
        yield Horizontal(titled(self._list_frame, ""), titled(self._detail_frame, ""), classes="split")
        yield KeyHints()

    def concerns(self, signal: object) -> bool:
        return isinstance(signal, Logged)

    def follow(self, signal: object) -> None:
        super().follow(signal)
        if isinstance(signal, Measured):
            self._heading.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.sub_run and action in ("command", "pin", "drop", "restore", "edit"):
            return False
        if action == "edit":
            return self.tab is self._items and (held := self._held()) is not None and held.kind == "summary"
        if action in _ITEM_ACTIONS:
            return self.tab is self._items
        return action != "show_as" or self.tab is self._requests

    def on_row_list_moved(self) -> None:
        if (row := self.rows.current) is not None:
            self._listed.selected = self._listed.key(row)
        self.amos.main.actions.start(self._show_detail)

    def on_row_list_chosen(self) -> None:
        self.pager.focus()

    def action_tab(self, index: int) -> None:
        self.tab = self.tabs[index % len(self.tabs)]
        self.rows.focus()
        self._heading.redraw()
        self.reloads.now()

    def action_turn(self, by: int) -> None:
        self.action_tab(self.tabs.index(self.tab) + by)

    def action_command(self, line: str) -> None:
        self.amos.main.actions.run_command(line)

    def action_pin(self) -> None:
        if (held := self._held()) and held.item:
            self.action_command(f"/context {'release' if held.item.pinned else 'keep'} {held.id}")
        elif held:
            self.amos.tell("Instructions and tools always stay in the window.")

    def action_drop(self) -> None:
        if held := self._held():
            self.action_command(f"/context drop {held.id}" if held.item else f"/context switch {held.id} off")

    def action_restore(self) -> None:
        if held := self._held():
            self.action_command(
                f"/context restore {held.id}" if held.item else f"/context switch {held.id} on"
            )

    def action_order(self) -> None:
        self._items.by_size = not self._items.by_size
        self.reloads.now()

    def action_show_as(self) -> None:
        self._requests.next_form()
        self._shown = self
        self.on_row_list_moved()

    def action_copy(self) -> None:
        if self._detail.source:
            self.amos.app.copy(
                self._detail.source, "the exact body" if self.tab is self._requests else "the text"
            )

    def action_edit(self) -> None:
        async def edit() -> None:
            if not (item := held and held.item) or item.message.native:
                raise UsageError("The provider has sealed this summary, so it cannot be edited.")
            self.bench.runs.require_idle("edit the summary")
            question = Question(text="Edit the summary", default=body_of(item), multiline=True)
            if text := await self.bench.interaction.ask(question):
                self.amos.tell(await edits.edit_summary(self.bench, item, text))

        held = self._held()
        self.amos.main.actions.start(edit)

    def _held(self) -> ContextRow | None:
        return row if isinstance(row := self.rows.current, ContextRow) else None

    async def reload(self) -> None:
        tab = self.tab
        rows = await tab.load()
        if tab is self.tab and self.is_attached:
            self._listed, self.rows.empty = tab, tab.EMPTY
            self.rows.set_items(
                rows, next((n for n, row in enumerate(rows) if tab.key(row) == tab.selected), 0)
            )
            titled(self._list_frame, tab.title)

    async def _show_detail(self) -> None:
        tab, row = self._listed, self.rows.current
        if row == self._shown:
            return
        detail = Detail(title="") if row is None else await tab.detail(row)
        if row is self.rows.current and self.is_attached:
            self._shown, self._detail = row, detail
            titled(self._detail_frame, detail.title)
            if detail.layout:
                self.pager.show_lines(detail.layout)
            else:
                self.pager.show_text(detail.text, detail.syntax)
            self.refresh_bindings()


async def open_view(host: SessionHost, at: int | Literal["preview"] | None) -> None:
    requests = RequestsTab(host.bench)
    if isinstance(at, int):
        requests.selected, requests.form = at, "body"
    tabs: list[Tab[Any]] = [ItemsTab(host.bench), requests, PreviewTab(host.bench)]
    await show(host, ContextView(host, tabs, 2 if at == "preview" else int(at is not None)))
