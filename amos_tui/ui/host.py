"""Interfaces of the app, a session in it and its main screen, so that their parts need not import the real classes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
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
    from amos_tui.commands.intents import OpenBeside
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

    async def preview(self, store_file: Path) -> None: ...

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


class StripPart(Protocol):
    """The strip of open sessions. Implemented by `ui.sessions.strip.SessionStrip`."""

    def update(self) -> None: ...


class MainHost(Screen[None], inherit_bindings=False):
    """The parts of a session's main screen."""

    actions: Actions
    transcript: TranscriptPart
    composer: ComposerPart
    status: StatusPart
    strip: StripPart
    conversation: Vertical
    gauge: "Gauge"  # once its workbench is open

    @property
    def shows_side(self) -> bool:
        return self.has_class("-wide") and not self.has_class("-no-side")

    async def attach(self, early: list[object]) -> None:
        """Connect the parts to the workbench once it is open. `early` is what it published while opening."""
        raise NotImplementedError

    def stop_work(self) -> bool:
        """Stop the running operation. Returns whether there was one."""
        raise NotImplementedError

    def clear_draft(self) -> bool:
        """Clear the draft if the user is in it, and there is no work to stop. Returns whether it did."""
        raise NotImplementedError


class SessionHost:
    """One session on the screen: what its widgets, views and dialogs may use.

    Each is one of Textual's modes, and so has its own stack of screens and its own focus.
    """

    main: MainHost
    bench: "Workbench"  # once `ready` is set

    def __init__(self, app: "AppHost", launch: Launch, mode: str) -> None:
        self.app, self.launch, self.mode = app, launch, mode
        self.channel, self.ready, self.in_front = Channel(), asyncio.Event(), asyncio.Event()
        self.waiting = 0  # approvals and questions
        self.last_ending = ""  # the status of its latest run, since it was opened

    @property
    def screen(self) -> Screen[object]:
        """The top of its own stack, which is what shows while it is in front."""
        return self.app.get_screen_stack(self.mode)[-1]

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.app.tell(text, severity)


class Sessions(Protocol):
    """The sessions that are open side by side. Implemented by `ui.sessions.open_sessions.OpenSessions`."""

    hosts: list[SessionHost]
    front: SessionHost

    async def open_beside(self, opener: SessionHost, wanted: "OpenBeside") -> None: ...

    def switch(self, number: int | None) -> None: ...

    async def close(self, host: SessionHost, farewell: str) -> None: ...


class AppHost(CrashReporting, inherit_bindings=False):
    """What any widget, view or dialog may use of the app."""

    sessions: Sessions
    painter: "Painter"
    keymap: dict[str, str]
    last_key_at: float
    side: tuple[bool, int | None]  # whether the side panes show, and their width, as last saved

    def use_theme(self, name: str) -> None:
        """Load a theme, and paint with it."""
        raise NotImplementedError

    def copy(self, text: str, what: str) -> None:
        """Put text on the clipboard, and say so."""
        raise NotImplementedError

    def action_interrupt(self) -> None:
        """Stop the work or clear the draft, or quit if this is the second time in a row."""
        raise NotImplementedError

    def action_leave(self) -> None:
        """Quit, after a question if work that is out of sight would be stopped."""
        raise NotImplementedError

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        """Show a toast. Use this rather than `notify`, which parses markup."""
        self.notify(displayable(text), severity=severity, markup=False)
