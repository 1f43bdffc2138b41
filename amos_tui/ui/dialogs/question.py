"""The dialog for a question, which takes an option, free text, or either."""

import time
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, TextArea

from amos_tui.schema.ports import Question
from amos_tui.schema.text import displayable, one_line
from amos_tui.ui.dialogs.base import SETTLE_SECONDS, TITLE_LENGTH, Dialog, titled
from amos_tui.ui.draw.code import code_block
from amos_tui.ui.draw.lines import BLANK, Line, cells, clip, paragraph
from amos_tui.ui.draw.markdown import markdown_lines
from amos_tui.ui.draw.pager import Pager
from amos_tui.ui.draw.rows import RowList


class QuestionDialog(Dialog[str]):
    """Asks a Question, and returns the answer, or None if it is dismissed."""

    DEFAULT_CSS = "QuestionDialog TextArea, QuestionDialog TextArea:focus { height: 12; border: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", "up", show=False),
        Binding("down", "move(1)", "down", show=False),
        Binding("pageup", "page(-1)", "page up", show=False, priority=True),
        Binding("pagedown", "page(1)", "page down", show=False, priority=True),
        Binding("enter", "choose", "answer", show=False),
        Binding("ctrl+s", "save", "save", show=False),
    ]

    def __init__(self, question: Question) -> None:
        super().__init__()
        self.question = question
        self._typed_at = 0.0
        self._text = Pager()
        self._text.can_focus = False
        self._options = RowList[str](lambda option, width: clip([(one_line(option, 300), "")], width))
        self._options.can_focus = False  # so that no letter, typed for the draft, moves the choice

    def compose(self) -> ComposeResult:
        question = self.question
        with titled(Vertical(classes="dialog"), question.text) as frame:
            yield self._text
            if question.options:
                yield self._options
            if question.multiline:
                yield TextArea(question.default)
            elif question.free_text:
                hint = "Or type your own answer" if question.options else ""
                yield Input(
                    "" if question.options else question.default, placeholder=hint, password=question.secret
                )
        keys = "↑↓ choose · enter answer" if question.options else "enter answer"
        if question.multiline:
            keys = "^s save"
        frame.border_subtitle = Content(f"{keys} · esc dismiss")

    def on_mount(self) -> None:
        options, default = self.question.options, self.question.default
        self._options.set_items(options, options.index(default) if default in options else 0)
        self._text.show_lines(self._lines)

    def on_resize(self, event: events.Resize) -> None:
        width, height = min(100, event.size.width * 96 // 100) - 4, event.size.height * 92 // 100 - 3
        rows = min(len(self.question.options), max(3, height // 2))
        self._options.styles.height = rows
        self._text.styles.height = max(
            1, min(len(self._lines(width)), height - rows - 12 * self.question.multiline)
        )

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._answer(event.value if event.value.strip() else self._options.current or "")

    def on_row_list_chosen(self) -> None:
        self._answer(self._options.current)

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and not self.question.free_text:
            self._typed_at = event.time

    def action_choose(self) -> None:
        if not self.question.free_text and time.monotonic() - self._typed_at > SETTLE_SECONDS:
            self._answer(self._options.current)

    def action_save(self) -> None:
        if self.question.multiline:
            self._answer(self.query_one(TextArea).text)

    def action_move(self, rows: int) -> None:
        self._options.action_move(rows)

    def action_page(self, pages: int) -> None:
        self._text.action_pages(pages)

    def _answer(self, answer: str | None) -> None:
        if self.is_active:
            self.dismiss(answer)

    def _lines(self, width: int) -> list[Line]:
        text, syntax = self.question.detail, self.question.syntax
        if syntax == "markdown":
            detail = markdown_lines(text, width)
        elif syntax:
            detail = code_block(displayable(text), syntax, width)
        else:
            detail = paragraph(text, "muted", width) if text else []
        whole_in_title = "\n" not in (asked := self.question.text) and cells(asked) <= min(
            width - 2, TITLE_LENGTH
        )
        lines = [*([] if whole_in_title else paragraph(asked, "bold", width)), *detail]
        return [*lines, BLANK]
