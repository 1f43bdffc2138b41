"""The approval panel. It sits above the composer, and typing cannot answer it by accident."""

import asyncio
import time
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.timer import Timer
from textual.widgets import Input

from amos_tui.schema.ports import Approval, Decision
from amos_tui.schema.text import one_line, visible
from amos_tui.ui.dialogs.base import SETTLE_SECONDS, titled
from amos_tui.ui.draw.code import MAX_HIGHLIGHTED, code_block
from amos_tui.ui.draw.lines import BLANK, Line, clip, hang, page_starts, paragraph
from amos_tui.ui.draw.pager import Pager, pages_of
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.host import SessionHost

HELD_SECONDS = 0.4  # a letter answers only if no other key follows so soon, or it was the start of a word
ROWS_AROUND = 11  # the rest of the screen, with a conversation of two lines


class Choice(NamedTuple):
    """One answer that the panel offers."""

    decision: Decision | None  # None asks for a reason
    label: str
    covers: str = ""
    key: str = ""


class _Choices(RowList[Choice], inherit_bindings=False):
    """The list of answers. No letter moves the cursor."""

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
    ApprovalPanel.-tall { height: 1fr; }
    """

    def __init__(self, approval: Approval, host: SessionHost) -> None:
        super().__init__()
        self.approval, self._amos = approval, host
        self.decision: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self._preview = Pager()
        self._preview.can_focus = False
        self._choices = _Choices(_choice_row, always_marked=False)
        self._reason = Input(placeholder="Why not? The model is told. Enter denies.")
        self._answerable_at = 0.0
        self._held: tuple[Choice, Timer] | None = None
        titled(self, f"Allow {approval.tool}?")

    def compose(self) -> ComposeResult:
        yield from (self._preview, self._choices, self._reason)

    def on_mount(self) -> None:
        choices = _choices_for(self.approval)
        self._choices.styles.height = len(choices)
        self._default = [choice.key for choice in choices].index("n" if self.approval.may_repeat else "y")
        self._choices.set_items(choices, self._default)
        text, syntax = visible(self.approval.preview).expandtabs(4), self.approval.syntax
        if syntax == "diff" or len(text) > MAX_HIGHLIGHTED:
            starts = page_starts(text, whole_lines=True)
            # Highlighted from its middle, a command could be coloured as if it were inside a string.
            pages = pages_of(
                text, starts, syntax if syntax == "diff" else None, code_block, self.approval.summary
            )
        else:
            pages = pages_of(text, [0], syntax, code_block)
        self._preview.show_lines(self._reasons, *pages, self._circumstances)
        self._caption("tab to answer")
        main = self._amos.main
        if not main.composer.text and main.composer.has_focus_within:
            self._answerable_at = time.monotonic() + SETTLE_SECONDS
            self._choices.focus()

    def on_unmount(self) -> None:
        self._amos.main.conversation.display = True
        self._amos.main.text_selection_started_signal.unsubscribe(self._reason)  # or it would keep each Input

    def on_resize(self) -> None:
        """Take as much room as the preview needs, even all of the conversation's."""
        room = max(1, self.screen.size.height - len(self._choices.items) - ROWS_AROUND)
        tall = (height := self._preview.height_for(self.size.width, room + 1)) > room
        self.set_class(tall, "-tall")
        self._amos.main.conversation.display = not tall
        self._preview.styles.height = "1fr" if tall else height

    def on_descendant_focus(self) -> None:
        self._caption("↑↓ choose · enter answer · pgup pgdn scroll")

    def on_descendant_blur(self) -> None:
        self._caption("tab to answer")

    def on_key(self, event: events.Key) -> None:
        if self._reason.has_focus:
            return
        composer, typed = self._amos.main.composer, event.character if event.is_printable else None
        held, self._held = self._held, None
        if held:
            held[1].stop()
            if event.key == "enter":
                event.stop()
                event.prevent_default()
                self._answer(held[0])
        if not typed:
            return
        event.stop()
        choice = next((choice for choice in self._choices.items if choice.key == typed), None)
        if choice and not (held or composer.text) and time.monotonic() >= self._answerable_at:
            self._choices.action_move(self._choices.items.index(choice) - self._choices.cursor)
            self._held = choice, self.set_timer(HELD_SECONDS, lambda: self._answer(choice))
        else:
            self._answerable_at = time.monotonic() + SETTLE_SECONDS
            self._choices.action_move(self._default - self._choices.cursor if held else 0)
            composer.type_text((held[0].key if held else "") + typed)

    def on_row_list_chosen(self) -> None:
        if time.monotonic() >= self._answerable_at and self._choices.current:
            self._answer(self._choices.current)

    def _answer(self, choice: Choice) -> None:
        if choice.decision:
            self._decide(choice.decision)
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
        said = one_line(self.approval.purpose, 300)
        purpose = paragraph(f"The model says: {said}", "italic", width) if said else []
        asker = (
            paragraph(f"Asked by: {self.approval.asker}", "secondary", width) if self.approval.asker else []
        )
        return [*asker, *purpose, *(line for lines in wrapped for line in hang(lines, ("! ", "warning")))]

    def _circumstances(self, width: int) -> list[Line]:
        approval = self.approval
        lines = paragraph(f"in {approval.folder}", "muted", width)
        for pin in approval.pins:
            lines += hang(paragraph(f"You pinned: {pin}", "muted", width - 2), ("■ ", "secondary"))
        return [*lines, BLANK]


def _choices_for(approval: Approval) -> list[Choice]:
    covers = ", ".join(approval.grants).replace(f"{approval.folder}/", "")
    choices = [Choice(Decision(answer="once"), "Allow once", key="y")]
    if approval.only_edits:
        choices.append(
            Choice(Decision(answer="edits"), "Allow all edits", "in this folder, for this session", "a")
        )
    if covers:
        choices.append(
            Choice(
                Decision(answer="session"), "Allow for this session", covers, "a" * (not approval.only_edits)
            )
        )
        choices.append(Choice(Decision(answer="always"), "Always, in this project", covers))
    choices += [Choice(Decision(answer="deny"), "Deny", key="n"), Choice(None, "Deny with a reason…")]
    return choices + [Choice(Decision(answer="block"), "Always refuse", covers)] * bool(covers)


def _choice_row(choice: Choice, width: int) -> Line:
    key, covers = (f"{choice.key:2}", "accent bold"), (f"  {one_line(choice.covers, 300)}", "muted")
    return clip([key, (f"{choice.label:23}", ""), covers], width)
