"""Showing a screen and waiting for its answer, and the frame of the zoomed views."""

import asyncio
from typing import ClassVar, TypeVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from amos_tui.schema.text import one_line
from amos_tui.ui.host import SessionHost
from amos_tui.ui.pacing import Paced
from amos_tui.ui.status import StatusCopy

SETTLE_SECONDS = 0.5  # an Enter this soon after typing, or after a prompt appears, was meant for the draft
TITLE_LENGTH = 120
T = TypeVar("T")
W = TypeVar("W", bound=Widget)


class Dialog(ModalScreen[T | None]):
    """A modal screen that returns an answer. Esc closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "close")]

    _withdrawn = False

    def withdraw(self) -> None:
        """Close it now or, if it is covered or its session is out of sight, as soon as it would show."""
        self._withdrawn = True
        self.action_close()

    def on_screen_resume(self) -> None:
        if self._withdrawn:
            self.action_close()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(None)


class ZoomedView(Dialog[None]):
    """A full-screen view. Put a list and a detail side in `Horizontal(classes="split")`: below 100
    columns they stack. End `compose` with `KeyHints()`."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]  # noqa: RUF012
    DEFAULT_CSS = """
    ZoomedView .split { height: 1fr; }
    ZoomedView .split > * { width: 1fr; height: 1fr; }
    ZoomedView.-narrow .split { layout: vertical; }
    """

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self.amos, self.bench = host, host.bench

    def follow(self, signal: object) -> None:
        """Handle a signal from the workbench's channel. Called for each one while the view is open."""

    def on_mount(self) -> None:
        self.mount(StatusCopy(self.amos.main.status))
        self._unsubscribe = self.bench.channel.subscribe(self.follow)

    def on_unmount(self) -> None:
        self._unsubscribe()


class ReloadingView(ZoomedView):
    """A zoomed view that reads what it shows when it opens, and again as the workbench changes."""

    def __init__(self, host: SessionHost) -> None:
        super().__init__(host)
        self.reloads = Paced(lambda: host.main.actions.start(self.reload), delay=0.02, interval=0.3)

    def concerns(self, signal: object) -> bool:
        """Whether this signal calls for a reload. It is called for every delta, so keep it fast."""
        raise NotImplementedError

    async def reload(self) -> None:
        raise NotImplementedError

    def follow(self, signal: object) -> None:
        if self.concerns(signal):
            self.reloads.request()

    def on_mount(self) -> None:
        self.reloads.now()

    def on_unmount(self) -> None:
        self.reloads.cancel()


def titled(widget: W, title: str) -> W:
    """Give a container the standard frame and a title. A plain string title would be parsed as markup."""
    widget.add_class("frame")
    widget.border_title = Content(one_line(title, TITLE_LENGTH))
    return widget


async def show(host: SessionHost, screen: Dialog[T]) -> T | None:
    """Open a dialog, and wait for its answer. Cancelling the wait closes it."""
    answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
    await host.in_front.wait()
    host.app.push_screen(screen, lambda result: None if answer.done() else answer.set_result(result))
    try:
        return await answer
    except asyncio.CancelledError:
        if host.app.is_running:
            screen.withdraw()
        raise
