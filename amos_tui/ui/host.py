"""Interfaces of the app and its main screen, so that their parts need not import the real classes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from textual.containers import Vertical
from textual.notifications import SeverityLevel
from textual.screen import Screen

from amos_tui.schema.drafts import Draft
from amos_tui.schema.errors import AmosError
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Channel
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.text import displayable
from amos_tui.ui.draw.lines import Line
from amos_tui.ui.draw.scroll import Position
from amos_tui.ui.textual_internals import CrashReporting

if TYPE_CHECKING:
    from amos_tui.commands.results import Intent, Result, Table, Text
    from amos_tui.ui.draw.canvas import Canvas
    from amos_tui.ui.draw.painter import Painter
    from amos_tui.ui.gauge import Gauge
    from amos_tui.ui.transcript.blocks import Block
    from amos_tui.workbench.bench import Workbench


class Actions(Protocol):
    """Carries out what the user asks for. Implemented by `ui.action_runner.ActionRunner`."""

    def start(
        self, work: Callable[[], Awaitable[object]], on_failure: Callable[[], object] | None = None
    ) -> None:
        """Run `work` in the background once the workbench is ready, and show an expected failure."""

    def open(self, intent: "Intent") -> None:
        """Carry out an intent in the background."""

    def run_command(self, line: str, on_failure: Callable[[], object] | None = None) -> None:
        """Run a slash command in the background."""

    def report(self, error: AmosError) -> None:
        """Show an error where the user is looking."""

    async def execute(self, line: str) -> None:
        """Run a slash command, and show its result."""

    async def show(self, result: "Result") -> None:
        """Show a command's result."""

    async def send(self, prompt: Prompt, *, steers: bool = True) -> None:
        """Run a prompt, or queue it if something is running. Raises if it was not taken."""


class TranscriptPart(Protocol):
    """The conversation. Implemented by `ui.transcript.view.Transcript`."""

    marks: Sequence[str]  # the words to highlight
    expanded: bool  # whether tool output shows whole

    async def lines_with(self, text: str, seq: int) -> list[Position]: ...

    async def load_around(self, seq: int) -> None: ...

    def show_line(self, place: Position) -> None: ...

    def follow(self, signal: object) -> None: ...

    def show_result(self, result: "Text | Table") -> None: ...

    def current_message(self) -> "Block | None": ...

    def go_to(self, seq: int) -> None: ...

    def action_bottom(self) -> None: ...

    def clear(self) -> None: ...

    def redraw(self) -> None: ...

    def focus(self, scroll_visible: bool = True) -> object: ...


class ComposerPart(Protocol):
    """The input box. Implemented by `ui.composer.box.Composer`."""

    @property
    def text(self) -> str: ...

    @property
    def has_focus_within(self) -> bool: ...

    def focus(self, scroll_visible: bool = True) -> object: ...

    def paste(self, text: str) -> None: ...

    def type_text(self, text: str) -> None: ...

    def offer(self, line: Draft) -> None: ...

    def attach_passage(self, attachment: Attachment) -> None: ...


class StatusPart(Protocol):
    """The status line. Implemented by `ui.status.StatusLine`."""

    copies: "set[Canvas]"  # repainted whenever it is

    def line(self, width: int, *, with_gauge: bool) -> Line: ...

    def set_waiting(self, change: int) -> None: ...


class MainHost(Screen[None], inherit_bindings=False):
    """The main screen's parts."""

    actions: Actions
    transcript: TranscriptPart
    composer: ComposerPart
    status: StatusPart
    conversation: Vertical
    gauge: "Gauge"  # once the app is ready


class AppHost(CrashReporting, inherit_bindings=False):
    """What any widget, view or dialog may use of the app."""

    launch: Launch
    channel: Channel
    main: MainHost
    painter: "Painter"
    ready: asyncio.Event
    bench: "Workbench"  # once `ready` is set
    keymap: dict[str, str]
    last_key_at: float

    def use_theme(self, name: str) -> None:
        """Load a theme, and paint with it."""
        raise NotImplementedError

    def copy(self, text: str, what: str) -> None:
        """Put text on the clipboard, and say so."""
        raise NotImplementedError

    def action_interrupt(self) -> None:
        """Stop the work or clear the draft, or quit if this is the second time in a row."""
        raise NotImplementedError

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        """Show a toast. Use this rather than `notify`, which parses markup."""
        self.notify(displayable(text), severity=severity, markup=False)
