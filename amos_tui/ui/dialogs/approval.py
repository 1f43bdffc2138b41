"""The approval panel. It sits above the composer, and typing cannot answer it by accident."""

import asyncio
import time
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from amos_tui.schema.ports import Approval, Decision
from amos_tui.schema.text import one_line, visible
from amos_tui.ui.dialogs.base import SETTLE_SECONDS, titled
from amos_tui.ui.draw.code import MAX_HIGHLIGHTED, code_block
from amos_tui.ui.draw.lines import BLANK, Line, clip, hang, page_starts, paragraph
from amos_tui.ui.draw.pager import Pager, pages_of
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.host import AppHost

Choice = tuple[Decision | None, str, str]  # None asks for a reason


class _Choices(RowList[Choice], inherit_bindings=False):
    """The list of answers. No letter answers or moves the cursor: every letter goes to the draft."""

    PLACE = "Approval"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "answer", id="approval.answer", tooltip="Give the marked answer"),
        Binding("up", "move(-1)", "choose", key_display="↑↓"),
        Binding("down", "move(1)", "down", show=False),
    ]


class ApprovalPanel(Vertical):
    """Shows a call that needs approval, and resolves `decision` with the user's answer."""

    DEFAULT_CSS = """
    ApprovalPanel { height: auto; }
    ApprovalPanel Input { display: none; }
    """

    def __init__(self, approval: Approval, app: AppHost) -> None:
        super().__init__()
        self.approval, self._amos = approval, app
        self.decision: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self._preview = Pager()
        self._preview.can_focus = False
        self._choices = _Choices(_choice_row, always_marked=False)
        self._reason = Input(placeholder="Why not? The model is told. Enter denies.")
        self._answerable_at = 0.0
        titled(self, f"Allow {approval.tool}?")

    def compose(self) -> ComposeResult:
        yield from (self._preview, self._choices, self._reason)

    def on_mount(self) -> None:
        covers = ", ".join(self.approval.grants).replace(f"{self.approval.folder}/", "")
        choices: list[Choice] = [(Decision(answer="once"), "Allow once", "")]
        if covers:
            choices.append((Decision(answer="session"), "Allow for this session", covers))
            choices.append((Decision(answer="always"), "Always allow", covers))
        choices += [(Decision(answer="deny"), "Deny", ""), (None, "Deny with a reason…", "")]
        choices += [(Decision(answer="block"), "Always refuse", covers)] if covers else []
        self._choices.styles.height = len(choices)
        self._choices.set_items(choices)
        text, syntax = visible(self.approval.preview).expandtabs(4), self.approval.syntax
        if syntax == "diff" or len(text) > MAX_HIGHLIGHTED:
            starts = page_starts(text, whole_lines=True)
            # Highlighted from its middle, a command could be coloured as if it were inside a string.
            pages = pages_of(text, starts, syntax if syntax == "diff" else None, code_block)
        else:
            pages = pages_of(text, [0], syntax, code_block)
        self._preview.show_lines(self._reasons, *pages, self._circumstances)
        self._caption("tab to answer")
        main = self._amos.main
        if not main.composer.text and main.composer.has_focus_within:
            self._answerable_at = time.monotonic() + SETTLE_SECONDS
            self._choices.focus()

    def on_unmount(self) -> None:
        self._amos.main.text_selection_started_signal.unsubscribe(self._reason)  # or it would keep each Input

    def on_resize(self) -> None:
        room = self.screen.size.height - len(self._choices.items) - 11
        self._preview.styles.height = max(1, self._preview.height_for(self.size.width, room))

    def on_descendant_focus(self) -> None:
        self._caption("↑↓ choose · enter answer · pgup pgdn scroll")

    def on_descendant_blur(self) -> None:
        self._caption("tab to answer")

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.character and not self._reason.has_focus:
            event.stop()
            self._answerable_at = time.monotonic() + SETTLE_SECONDS
            self._amos.main.composer.type_text(event.character)

    def on_row_list_chosen(self) -> None:
        if time.monotonic() < self._answerable_at or not self._choices.current:
            return
        if decision := self._choices.current[0]:
            self._decide(decision)
        else:
            self._reason.display = True
            self._reason.focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._decide(Decision(answer="deny", reason=event.value.strip()))

    def take_focus(self) -> None:
        self._choices.focus()

    def _decide(self, decision: Decision) -> None:
        if not self.decision.done():
            self.decision.set_result(decision)

    def _caption(self, text: str) -> None:
        self.border_subtitle = Content(text)

    def _reasons(self, width: int) -> list[Line]:
        wrapped = (paragraph(one_line(reason, 300), "", width - 2) for reason in self.approval.reasons)
        return [line for lines in wrapped for line in hang(lines, ("! ", "warning"))]

    def _circumstances(self, width: int) -> list[Line]:
        approval = self.approval
        lines = paragraph(f"in {approval.folder}", "muted", width)
        for pin in approval.pins:
            lines += hang(paragraph(f"pinned, not enforced: {pin}", "muted", width - 2), ("■ ", "secondary"))
        return [*lines, BLANK]


def _choice_row(choice: Choice, width: int) -> Line:
    return clip([(f"{choice[1]:22}", ""), (f"  {one_line(choice[2], 300)}", "muted")], width)
