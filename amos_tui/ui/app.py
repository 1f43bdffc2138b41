"""The application: it paints at once, and opens the workbench behind the first frame."""

import asyncio
import gc
import importlib
import logging
import os
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec.structs import replace
from textual import events
from textual.app import ScreenStackError
from textual.binding import Binding, BindingType
from textual.css.query import NoMatches
from textual.dom import NoScreen
from textual.widget import MountError

from amos_tui.config.files import read_toml
from amos_tui.config.folders import find_folders
from amos_tui.config.themes import DEFAULT
from amos_tui.schema.errors import AmosError, ConfigError, UnreadableStoreError
from amos_tui.schema.launch import Launch
from amos_tui.schema.ports import Question
from amos_tui.ui.composer.keyboard import KeyboardDriver
from amos_tui.ui.draw.painter import Painter
from amos_tui.ui.host import AppHost, SessionHost
from amos_tui.ui.interaction import ScreenInteraction
from amos_tui.ui.main_screen import MainScreen
from amos_tui.ui.sessions.open_sessions import FIRST_MODE, OpenSessions
from amos_tui.ui.sessions.quitting import QUIT, how_to_resume, question_before_quitting
from amos_tui.ui.sessions.standing import still_running
from amos_tui.ui.textual_internals import forget_closed_widgets, use_terminal_colours
from amos_tui.ui.themes import load_theme

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

SECOND_PRESS_SECONDS = 1.5
log = logging.getLogger(__name__)


class AmosApp(AppHost, inherit_bindings=False):
    """The Textual app. It owns the open sessions and the theme."""

    PLACE = "Anywhere"
    CSS_PATH = Path(__file__).with_name("amos.tcss")
    TITLE = "AMOS"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+q", "leave", "quit", id="quit", show=False, priority=True),
        Binding("ctrl+c", "interrupt", "stop, or clear the draft; twice, quit", id="interrupt", show=False),
        Binding("f8", "session", "Go to the next open session", id="next_session", show=False, priority=True),
        *(Binding(f"alt+{n}", f"session({n})", "session", show=False, priority=True) for n in range(1, 10)),
    ]
    DEFAULT_MODE = FIRST_MODE
    sessions: OpenSessions

    def __init__(self, launch: Launch) -> None:
        super().__init__(driver_class=KeyboardDriver)
        forget_closed_widgets()
        self.no_color = bool(os.environ.get("NO_COLOR"))
        use_terminal_colours(self, self.no_color)
        self.sessions = OpenSessions(self, launch, MainScreen)
        self.failure: AmosError | None = None  # why it could not start
        self.farewell = ""
        self.keymap: dict[str, str] = {}
        self.last_key_at = 0.0
        self.animation_level = "none"
        self._interrupted_at = 0.0
        self._mask: Callable[[str], str] = str
        self._asking_to_quit = False
        self._stopped: dict[SessionHost, str] = {}  # what was still running in each, at the exit
        self._folders = find_folders(launch.home)
        self.side = True, None
        try:
            saved = read_toml(self._folders.config_file)
            if isinstance(screen := saved.get("screen"), dict):  # so that the first frame is laid out right
                width = screen.get("side_width")
                self.side = screen.get("side_panes") is not False, width if isinstance(width, int) else None
            self.use_theme(str(saved.get("theme", DEFAULT)))
        except ConfigError:  # reported once the settings load
            self.use_theme(DEFAULT)

    @property
    def front(self) -> SessionHost:
        return self.sessions.front

    def on_mount(self) -> None:
        # On Python 3.12 and later Textual makes tasks start at once. The core expects them to start in turn.
        asyncio.get_running_loop().set_task_factory(None)
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.call_after_refresh(lambda: self.run_worker(self._open()))

    async def make_bench(self, host: SessionHost) -> "Workbench":
        from amos_tui.wiring import new_workbench

        return await asyncio.to_thread(new_workbench, host.launch, ScreenInteraction(host), host.channel)

    async def _open(self) -> None:
        launch, host = self.front.launch, self.front
        if (launch.resume or launch.session) and not (launch.runtime_resume or launch.worktree):
            await host.main.transcript.preview(self._folders.store_file)
        await asyncio.to_thread(importlib.import_module, "amos_tui.wiring")
        await asyncio.to_thread(importlib.import_module, "amos_tui.commands.registry")
        try:
            await self._open_bench(host)
        except AmosError as error:
            self.failure = error
            self.exit()
            return
        if spec := host.main.gauge.latest.spec:
            with suppress(AmosError):  # the first prompt reports it
                await host.bench.caller.models.provider(spec.route.target)
        if not self.is_headless:
            gc.freeze()  # what is loaded by now lives until exit, so collections need not scan it
            gc.set_threshold(3000, 5, 5)  # collections are cheap now, and painted lines die in cycles

    async def _open_bench(self, host: SessionHost) -> None:
        bench = await self.make_bench(host)
        self._mask = bench.secrets.mask
        try:
            return await self.sessions.connect(host, bench)
        except UnreadableStoreError as error:
            from amos_tui.ui.dialogs.spare_store import offer_spare_store

            if host.launch.spare_store or not await offer_spare_store(host, self._folders, error):
                raise
        host.launch = replace(host.launch, spare_store=True)
        return await self._open_bench(host)

    def exit(self, *arguments: Any, **options: Any) -> None:
        self._stopped = self._stopped or {host: still_running(host) for host in self.sessions.hosts}
        super().exit(*arguments, **options)

    async def on_unmount(self) -> None:
        await self.sessions.close_all()
        self.farewell += self.resume_hint()

    def resume_hint(self) -> str:
        """The text that is printed on exit."""
        return how_to_resume(self.sessions.hosts, self._stopped)

    def action_session(self, number: int | None = None) -> None:
        self.sessions.switch(number)

    def action_leave(self) -> None:
        async def ask(question: Question) -> None:
            from amos_tui.ui.dialogs.base import show
            from amos_tui.ui.dialogs.question import QuestionDialog

            self._asking_to_quit = True
            try:
                if await show(self.front, QuestionDialog(question)) == QUIT:
                    self.exit()
            finally:
                self._asking_to_quit = False

        if not self._asking_to_quit and (question := question_before_quitting(self.sessions)):
            self.run_worker(ask(question), group=self.front.mode)
        else:
            self.exit()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.last_key_at = time.monotonic()
        await super().on_event(event)

    def use_theme(self, name: str) -> None:
        theme = load_theme(self._folders, name)
        self.painter = Painter(theme, colourless=self.no_color)
        self.register_theme(theme)
        self.theme = name

    def copy(self, text: str, what: str) -> None:
        from amos_tui.ui.clipboard import copy

        self.run_worker(copy(self, text, what))

    def action_interrupt(self) -> None:
        if time.monotonic() - self._interrupted_at < SECOND_PRESS_SECONDS:
            self.action_leave()
            return
        if self.front.main.clear_draft():
            return
        self._interrupted_at = time.monotonic()
        self.front.main.stop_work()
        self.tell("Press Ctrl+C again to quit.")

    def crashed(self, fault: BaseException, *, quitting: bool) -> bool:
        if quitting and isinstance(fault, MountError | NoMatches | NoScreen | ScreenStackError):
            return False  # the user quit while a view was opening, and its widgets are gone
        log.error("crashed", exc_info=fault)
        report = self._mask("".join(traceback.format_exception(fault)))
        self.farewell = f"{report}\nAMOS hit an internal error. Your session is saved.\n"
        return True
