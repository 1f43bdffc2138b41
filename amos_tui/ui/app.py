"""The application: it paints at once, and opens the workbench behind the first frame."""

import asyncio
import gc
import importlib
import logging
import os
import shlex
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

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
from amos_tui.schema.live import Channel
from amos_tui.ui.composer.keyboard import KeyboardDriver
from amos_tui.ui.draw.painter import Painter
from amos_tui.ui.host import AppHost
from amos_tui.ui.interaction import ScreenInteraction
from amos_tui.ui.main_screen import MainScreen
from amos_tui.ui.textual_internals import forget_closed_widgets, use_terminal_colours
from amos_tui.ui.themes import load_theme

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

SECOND_PRESS_SECONDS = 1.5
_ENDPOINT_OPTIONS = ("connector", "base_url", "api", "model", "context_window")
log = logging.getLogger(__name__)


class AmosApp(AppHost, inherit_bindings=False):
    """The Textual app. It owns the main screen, the theme and the workbench's lifetime."""

    PLACE = "Anywhere"
    CSS_PATH = Path(__file__).with_name("amos.tcss")
    TITLE = "AMOS"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+q", "quit", "quit", id="quit", show=False, priority=True),
        Binding("ctrl+c", "interrupt", "stop, or clear the draft; twice, quit", id="interrupt", show=False),
    ]
    main: MainScreen

    def __init__(self, launch: Launch) -> None:
        super().__init__(driver_class=KeyboardDriver)
        forget_closed_widgets()
        self.no_color = bool(os.environ.get("NO_COLOR"))
        use_terminal_colours(self, self.no_color)
        self.launch = launch
        self.channel = Channel()
        self.main = MainScreen(self)
        self.ready = asyncio.Event()
        self.failure: AmosError | None = None  # why it could not start
        self.farewell = ""
        self.keymap: dict[str, str] = {}
        self.last_key_at = 0.0
        self.animation_level = "none"
        self._interrupted_at = 0.0
        self._mask: Callable[[str], str] = str
        self._cleanup = AsyncExitStack()
        self._folders = find_folders(launch.home)
        try:
            self.use_theme(str(read_toml(self._folders.config_file).get("theme", DEFAULT)))
        except ConfigError:  # reported once the settings load
            self.use_theme(DEFAULT)

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_mount(self) -> None:
        # On Python 3.12 and later Textual makes tasks start at once. The core expects them to start in turn.
        asyncio.get_running_loop().set_task_factory(None)
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.call_after_refresh(lambda: self.run_worker(self._open()))

    async def make_bench(self) -> "Workbench":
        from amos_tui.wiring import new_workbench

        return await asyncio.to_thread(new_workbench, self.launch, ScreenInteraction(self), self.channel)

    async def _open(self) -> None:
        if (self.launch.resume or self.launch.session) and not self.launch.runtime_resume:
            await self.main.transcript.preview(self._folders.store_file)
        await asyncio.to_thread(importlib.import_module, "amos_tui.wiring")
        await asyncio.to_thread(importlib.import_module, "amos_tui.commands.registry")
        early: list[object] = []
        stop_collecting = self.channel.subscribe(early.append)
        try:
            self.bench = await self._open_bench()
            stop_collecting()
            await self.main.attach(early)
        except AmosError as error:
            self.failure = error
            self.exit()
            return
        self.ready.set()
        if spec := self.main.gauge.latest.spec:
            with suppress(AmosError):  # the first prompt reports it
                await self.bench.caller.models.provider(spec.route.target)
        if not self.is_headless:
            gc.freeze()  # what is loaded by now lives until exit, so collections need not scan it
            gc.set_threshold(3000, 5, 5)  # collections are cheap now, and painted lines die in cycles

    async def _open_bench(self) -> "Workbench":
        bench = await self.make_bench()
        self._mask = bench.secrets.mask
        try:
            return await self._cleanup.enter_async_context(bench)
        except UnreadableStoreError as error:
            from amos_tui.ui.dialogs.spare_store import offer_spare_store

            if self.launch.spare_store or not await offer_spare_store(self, self._folders, error):
                raise
        self.launch = replace(self.launch, spare_store=True)
        return await self._open_bench()

    async def on_unmount(self) -> None:
        await self._cleanup.aclose()
        if self.ready.is_set() and self.bench.session.state.seq:
            self.farewell += self.resume_hint()

    def resume_hint(self) -> str:
        """The text that says how to resume this session, printed on exit.

        It repeats this launch's endpoint options, since a session never supplies its own endpoint.
        """
        chosen = {name: getattr(self.launch, name) for name in _ENDPOINT_OPTIONS}
        options = [f"--{name.replace('_', '-')}={given}" for name, given in chosen.items() if given]
        command = self.bench.secrets.mask(shlex.join(["amos", "-c", *options]))
        return f"To carry on: {command}\nFrom another folder, give --session {self.bench.session.id} instead of -c."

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
            self.exit()
            return
        if self.main.clear_draft():
            return
        self._interrupted_at = time.monotonic()
        self.main.stop_work()
        self.tell("Press Ctrl+C again to quit.")

    def crashed(self, fault: BaseException, *, quitting: bool) -> bool:
        if quitting and isinstance(fault, MountError | NoMatches | NoScreen | ScreenStackError):
            return False  # the user quit while a view was opening, and its widgets are gone
        log.error("crashed", exc_info=fault)
        report = self._mask("".join(traceback.format_exception(fault)))
        self.farewell = f"{report}\nAMOS hit an internal error. Your session is saved.\n"
        return True
