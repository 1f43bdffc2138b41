"""A list with a cursor. Only the rows on screen are drawn, so it can be any length."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, fit, paragraph, with_role

T = TypeVar("T")


class RowList(Canvas, Generic[T], can_focus=True):
    """A list widget that draws each item as one line."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "up", show=False),
        Binding("down,j", "move(1)", "down", show=False),
        Binding("pageup", "page(-1)", "page up", show=False),
        Binding("pagedown", "page(1)", "page down", show=False),
        Binding("home", "move(-1000000000)", "first", show=False),
        Binding("end", "move(1000000000)", "last", show=False),
        Binding("enter", "choose", "open", show=False),
    ]

    class Moved(Message):
        """Posted when the cursor moves or the items change."""

    class Chosen(Message):
        """Posted on Enter, or on a click on the current row."""

    def __init__(
        self,
        row: Callable[[T, int], Line],
        empty: str = "",
        *,
        always_marked: bool = True,
        id: str | None = None,
    ) -> None:
        """`row(item, width)` draws an item. Unless `always_marked`, the cursor shows only with the focus."""
        super().__init__(id=id)
        self.items: Sequence[T] = ()
        self.cursor = 0
        self.empty = empty
        self._row, self._always_marked, self._first = row, always_marked, 0

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def set_items(self, items: Sequence[T], cursor: int | None = None) -> None:
        self.items = items
        self.action_move(0 if cursor is None else cursor - self.cursor)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if not self.items:
            return paragraph(self.empty, "muted", width)
        self._first = max(
            0, min(self._first, self.cursor, len(self.items) - height), self.cursor - height + 1
        )
        shown = enumerate(self.items[self._first : self._first + height], self._first)
        if not (self._always_marked or self.has_focus):
            return [self._row(item, width) for _, item in shown]
        last = self._first + height - 1
        more = ({self._first: "↑ "} if self._first else {}) | (
            {last: "↓ "} if last < len(self.items) - 1 else {}
        )
        return [
            with_role(fit((("› ", "primary bold"), *self._row(item, width - 2)), width), "on-cursor")
            if index == self.cursor
            else ((more.get(index, "  "), "warning decor"), *self._row(item, width - 2))
            for index, item in shown
        ]

    def action_move(self, rows: int) -> None:
        self.cursor = max(0, min(self.cursor + rows, len(self.items) - 1))
        self.redraw()
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if (index := self._first + event.y) == self.cursor:
            self.action_choose()
        elif index < len(self.items):
            self.action_move(index - self.cursor)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_move(-1)
