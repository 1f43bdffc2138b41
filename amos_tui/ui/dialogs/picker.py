"""Choosing from a list, by typing part of a name."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from amos_tui.commands.results import Option
from amos_tui.schema.text import one_line
from amos_tui.ui.dialogs.base import Dialog, show, titled
from amos_tui.ui.draw.lines import Line, cells, clip, fit
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.host import SessionHost

MOST_ROWS = 18


class Picker(Dialog[Option]):
    """A dialog that lists options, and filters them as the user types."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,ctrl+p", "move(-1)", "up", show=False),
        Binding("down,ctrl+n", "move(1)", "down", show=False),
        Binding("pageup", "move(-10)", "page up", show=False),
        Binding("pagedown", "move(10)", "page down", show=False),
    ]

    def __init__(self, title: str, options: Sequence[Option], note: str) -> None:
        super().__init__()
        self._title, self._options, self._note = title, options, note
        self._label_width = max(cells(option.label) for option in options) + 2
        self.rows = RowList(self._row, "Nothing matches.")
        self.rows.can_focus = False
        self.rows.styles.height = min(len(options), MOST_ROWS)
        self.rows.styles.max_height = "70vh"

    def compose(self) -> ComposeResult:
        frame = titled(
            Vertical(Input(placeholder="Type to filter"), self.rows, classes="dialog"), self._title
        )
        frame.border_subtitle = Content(one_line(self._note, 90) or "enter choose · esc close")
        yield frame

    def on_mount(self) -> None:
        listed = matching(self._options, "")
        self.rows.set_items(listed, next((n for n, o in enumerate(listed) if o.current), 0))

    def on_input_changed(self, event: Input.Changed) -> None:
        self.rows.set_items(matching(self._options, event.value), 0)

    def on_input_submitted(self) -> None:
        self.on_row_list_chosen()

    def on_row_list_chosen(self) -> None:
        if self.rows.current and self.is_active:
            self.dismiss(self.rows.current)

    def action_move(self, rows: int) -> None:
        self.rows.action_move(rows)

    def _row(self, option: Option, width: int) -> Line:
        label = [
            (one_line(option.label, 200), "bold" if option.current else ""),
            (" ✓" if option.current else "", "success"),
        ]
        if not option.detail:
            return clip(label, width)
        name = fit(label, min(self._label_width, width * 2 // 5))
        return clip([*name, ("  " + one_line(option.detail, 200), "muted")], width)


def matching(options: Sequence[Option], query: str) -> list[Option]:
    """The options that contain every word of the query, best first.

    A match at the start of the name ranks highest, then one in the name, then one in the detail.
    """
    wanted = query.lower().strip().lstrip("/")
    words = wanted.split()

    def rank(option: Option) -> tuple[bool, bool]:
        label = option.label.lower().lstrip("/")
        return not label.startswith(wanted), not all(word in label for word in words)

    options = options if words else [option for option in options if not option.rare]
    return sorted((o for o in options if all(w in f"{o.label} {o.detail}".lower() for w in words)), key=rank)


async def pick(host: SessionHost, title: str, options: Sequence[Option], note: str = "") -> Option | None:
    return await show(host, Picker(title, options, note))
