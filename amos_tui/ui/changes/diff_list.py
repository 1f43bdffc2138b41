"""The diff of one file, with a cursor on one of its lines."""

from collections.abc import Sequence

from textual import events
from textual.message import Message

from amos_tui.ui.changes.rows import DiffRow, row_lines
from amos_tui.ui.draw.lines import BLANK, Line, with_role
from amos_tui.ui.draw.links import link_at
from amos_tui.ui.draw.rows import RowList


class DiffList(RowList[DiffRow]):
    """A list whose items wrap. The cursor is in the margin, so that its line keeps the diff's colours."""

    file_name = ""

    class NumberClicked(Message):
        """Posted on a click on a line's number, once the cursor is on that line."""

    def __init__(self) -> None:
        super().__init__(lambda row, width: BLANK)
        self._shown: list[int] = []  # the item of each row on screen

    def draw(self, width: int, height: int) -> Sequence[Line]:
        def lines(index: int) -> Sequence[Line]:
            return row_lines(self.items[index], width - 2, self.file_name)

        self._shown = []
        if not self.items:
            return []
        self._first = max(0, min(self._first, self.cursor))
        top, used = self.cursor, len(lines(self.cursor))
        while top > self._first and (used := used + len(lines(top - 1))) <= height:
            top -= 1
        self._first = top
        rows: list[Line] = []
        for index in range(top, min(top + height, len(self.items))):
            if len(rows) >= height:
                break
            for line in lines(index):
                self._shown.append(index)
                rows.append(_marked(line) if index == self.cursor else (("  ", ""), *line))
        for y, arrow, more in (
            (0, "↑ ", top),
            (height - 1, "↓ ", self._shown[:height][-1] < len(self.items) - 1),
        ):
            if more and self._shown[y] != self.cursor:
                rows[y] = ((arrow, "warning decor"), *rows[y][1:])
        return rows

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, len(set(self._shown)) - 1))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # RowList takes each row for an item
        if event.y < len(self.rows):
            on_number = link_at(self.rows[event.y], event.x)
            self.action_move(self._shown[event.y] - self.cursor)
            if on_number:
                self.post_message(self.NumberClicked())


def _marked(line: Line) -> Line:
    return (*with_role((("› ", "primary bold"), *line[:1]), "on-cursor"), *line[1:])
