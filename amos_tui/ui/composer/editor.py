"""The composer's text input.

Textual's TextArea is not used: it lays the screen out again on each key, and supports neither folded pastes
nor origins (typed or pasted).
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import ClassVar, cast

from textual import events
from textual.actions import SkipAction
from textual.binding import Binding, BindingType
from textual.geometry import Offset

from amos_tui.schema.drafts import Draft, typed
from amos_tui.ui.composer.buffer import Buffer
from amos_tui.ui.composer.layout import Cell, Layout, Row
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, Span, clip
from amos_tui.ui.host import AppHost
from amos_tui.ui.textual_internals import run_binding

GUTTER = 2
MOST_ROWS = 12


def _key(keys: str, action: str, does: str, name: str | None = None) -> Binding:
    return Binding(keys, action, does, id=name and f"edit.{name}", show=False)


class Editor(Canvas, can_focus=True):
    """A multi-line text input with readline-style keys."""

    PLACE = "Composer"
    DEFAULT_CSS = "Editor { height: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("left,ctrl+b", "move('left')", "Back a character"),
        _key("right", "move('right')", "Forward a character"),
        _key("ctrl+a,home", "move('home')", "Go to the start of the line", "line_start"),
        _key("ctrl+e,end", "move('end')", "Go to the end of the line", "line_end"),
        _key("alt+b,ctrl+left,alt+left", "move('word_left')", "Go back a word", "word_left"),
        _key("alt+f,ctrl+right,alt+right", "move('word_right')", "Go forward a word", "word_right"),
        _key("ctrl+home", "move('first')", "Go to the start of the draft", "first"),
        _key("ctrl+end", "move('last')", "Go to the end of the draft", "last"),
        *(_key(f"shift+{way}", f"select('{way}')", "Select") for way in ("left", "right", "home", "end")),
        *(_key(f"ctrl+shift+{way}", f"select('word_{way}')", "Select a word") for way in ("left", "right")),
        _key("shift+up", "select_row(-1)", "Select upwards"),
        _key("shift+down", "select_row(1)", "Select downwards"),
        _key("backspace,shift+backspace", "delete('left')", "Delete backwards"),
        _key("delete,ctrl+d", "delete('right')", "Delete forwards"),
        _key("ctrl+w", "cut('shell_word_left')", "Cut back to a space", "cut_word"),
        _key("alt+backspace,ctrl+backspace", "cut('word_left')", "Cut the word before", "cut_word_left"),
        _key("alt+d,ctrl+delete", "cut('word_right')", "Cut the next word", "cut_word_right"),
        _key("ctrl+u", "cut('home')", "Cut to the start of the line", "cut_to_start"),
        _key("ctrl+k", "cut('end')", "Cut to the end of the line", "cut_to_end"),
        _key("ctrl+y", "yank", "Put back what was cut", "yank"),
        _key("ctrl+t", "transpose", "Swap two characters", "transpose"),
        _key("ctrl+z,ctrl+underscore", "undo(False)", "Undo in the draft", "undo"),
        _key("alt+z,ctrl+shift+z", "undo(True)", "Redo in the draft", "redo"),
        _key("ctrl+c", "copy", "Copy the selection"),
    ]

    def __init__(self, on_change: Callable[[bool], None], take_paste: Callable[[str], None]) -> None:
        """`on_change(by_typing)` follows each edit and each move of the cursor."""
        super().__init__()
        self.buffer = Buffer()
        self.placeholder = ""
        self.sign: Span = ("› ", "primary bold")
        self.key_time = 0.0  # when the key being handled was read from the terminal
        self._on_change, self._take_paste = on_change, take_paste
        self._window: list[Row] = []
        self._height = 1
        self._goal = (-1, 0)  # a cursor, and the column that going up or down from it aims at
        self._cut = Draft()
        self._cut_from: tuple[Draft, int] | None = (
            None  # what the last cut left: another from here adds to it
        )

    def insert(self, draft: Draft, *, by_typing: bool = False) -> None:
        self.buffer.insert(draft)
        self.changed(by_typing)

    def load(self, draft: Draft) -> None:
        self.buffer.load(draft)
        self.changed()

    def changed(self, by_typing: bool = False) -> None:
        self.redraw()
        self._on_change(by_typing)

    def move_row(self, rows: int, *, select: bool = False) -> bool:
        """Move the cursor one row up or down. Returns False if there is no row that way."""
        layout, buffer = self._layout(), self.buffer
        row = layout.row_at(buffer.cursor)
        if other := (layout.above if rows < 0 else layout.below)(row):
            column = self._goal[1] if self._goal[0] == buffer.cursor else row.cell_at(buffer.cursor)[1]
            buffer.move(other.offset_at(column), select=select)
            self._goal = (buffer.cursor, column)
            self.changed()
        return other is not None

    def draw(self, width: int, height: int) -> Sequence[Line]:
        layout, buffer = self._layout(), self.buffer
        most = max(1, min(MOST_ROWS, self.screen.size.height // 3))
        rows = self._window = layout.window(self._window[0].start if self._window else 0, buffer.cursor, most)
        if len(rows) != self._height:
            self.styles.height = self._height = len(rows)
        signs = [("  ", "")] * len(rows)
        signs[-1] = ("↓ ", "muted") if rows[-1].end < len(layout.text) else signs[-1]
        signs[0] = ("↑ ", "muted") if rows[0].start else self.sign
        lines = [(sign, *self._spans(row, y)) for y, (sign, row) in enumerate(zip(signs, rows, strict=True))]
        return lines if buffer.content else [clip((*lines[0], (self.placeholder, "faint")), width)]

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character is not None and character.isprintable()

    async def on_key(self, event: events.Key) -> None:
        """Insert a character, or run the key's binding at once.

        A binding left to bubble up to the app would be overtaken by later letters.
        """
        event.stop()
        event.prevent_default()
        self.key_time = event.time
        if (
            (character := event.character)
            and character >= " "
            and character != "\x7f"
            and "alt+" not in event.key
        ):
            self.insert(typed(character), by_typing=True)
        else:
            await run_binding(self.app, event.key)

    def on_paste(self, event: events.Paste) -> None:
        """Handle a paste at once, so that an Enter right behind it cannot overtake it."""
        event.stop()
        self._take_paste(event.text)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._point(event, select=event.shift)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button == 1:
            self._point(event, select=True)

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()

    def action_move(self, motion: str) -> None:
        self.buffer.move(self._target(motion))
        self.changed()

    def action_select(self, motion: str) -> None:
        self.buffer.move(self._target(motion), select=True)
        self.changed()

    def action_select_row(self, rows: int) -> None:
        self.move_row(rows, select=True)

    def action_delete(self, motion: str) -> None:
        if not self.buffer.content:
            raise SkipAction  # Ctrl+D then quits
        start, end = self._span(motion)
        if start < end:
            self.buffer.replace(start, end, Draft())
            self.changed(by_typing=True)

    def action_cut(self, motion: str) -> None:
        buffer = self.buffer
        start, end = self._span(motion)
        if start == end:  # at the edge of a line, it takes the line break
            start, end = self._span("right" if motion in ("end", "word_right") else "left")
        if start < end:
            earlier = self._cut if self._cut_from == (buffer.content, buffer.cursor) else Draft()
            piece = buffer.content[start:end]
            self._cut = piece + earlier if start < buffer.cursor else earlier + piece
            buffer.replace(start, end, Draft())
            self._cut_from = (buffer.content, buffer.cursor)
            self.changed()

    def action_yank(self) -> None:
        self.buffer.replace(*self.buffer.selection, self._cut)
        self.changed()

    def action_transpose(self) -> None:
        layout, content, cursor = self._layout(), self.buffer.content, self.buffer.cursor
        middle = layout.target("left", cursor) if layout.text[cursor] == "\n" else cursor
        start, end = layout.target("left", middle), layout.target("right", middle)
        self.buffer.replace(start, end, content[middle:end] + content[start:middle])
        self.changed()

    def action_undo(self, redo: bool) -> None:
        self.buffer.undo(redo=redo)
        self.changed()

    def action_copy(self) -> None:
        buffer = self.buffer
        if not (selected := buffer.unfolded(buffer.content[slice(*buffer.selection)])):
            raise SkipAction
        cast(AppHost, self.app).copy(selected.text, "the selection")
        buffer.move(buffer.cursor)
        self.changed()

    def _layout(self) -> Layout:
        return Layout(self.buffer.content.text, self.buffer.labels, (self.size.width or 80) - GUTTER)

    def _target(self, motion: str) -> int:
        return self._layout().target(motion, self.buffer.cursor)

    def _span(self, motion: str) -> tuple[int, int]:
        """The range of the selection, or else of the text that the motion passes over."""
        start, end = self.buffer.selection
        to = self._target(motion)
        return (start, end) if start < end else (min(start, to), max(start, to))

    def _spans(self, row: Row, y: int) -> Line:
        buffer, (start, end) = self.buffer, self.buffer.selection
        cursor = -1
        if self.has_focus and row.start <= buffer.cursor < row.end:
            cursor, column, _ = row.cell_at(buffer.cursor)
            self.app.cursor_position = self.region.offset + Offset(GUTTER + column, y)  # for input methods

        def role(place: tuple[int, int, Cell]) -> str:
            offset = place[0]
            ink = "accent on-panel" if buffer.content.text[offset : offset + 1] in buffer.labels else ""
            return (
                ink
                + (" on-cursor underline" if start <= offset < end else "")
                + (" reverse" if offset == cursor else "")
            )

        return tuple(("".join(p[2].shown for p in run), ink) for ink, run in groupby(row.placed(), role))

    def _point(self, event: events.MouseEvent, select: bool) -> None:
        if 0 <= event.y < len(self._window):
            self.buffer.move(self._window[event.y].offset_at(event.x - GUTTER), select=select)
            self.changed()
