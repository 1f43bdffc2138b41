"""The main screen: it lays the parts out, and joins them to the workbench."""

import time
from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from amos_tui.schema.errors import ConfigError
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.ports import Mode
from amos_tui.ui.action_runner import ActionRunner
from amos_tui.ui.composer.box import Composer
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.gauge import Gauge
from amos_tui.ui.host import MainHost, SessionHost
from amos_tui.ui.panes.column import SideColumn
from amos_tui.ui.sessions.strip import SessionStrip
from amos_tui.ui.status import WIDE, StatusLine
from amos_tui.ui.transcript.view import Transcript

DOUBLE_ESCAPE_SECONDS = 0.6


class MainScreen(MainHost, inherit_bindings=False):
    """A session's screen: status line, conversation, composer, side panes and key hints."""

    PLACE = "Anywhere"
    AUTO_FOCUS = "Composer *"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "next_pane", "panes", id="next_pane", tooltip="Go to the next pane"),
        Binding("shift+tab", "next_mode", "mode", id="next_mode", tooltip="Next permission mode"),
        Binding("ctrl+p", "view('palette')", "commands", id="palette", tooltip="Open the palette"),
        Binding("escape", "escape", "stop", id="stop", tooltip="Stop the run; twice, rewind"),
        Binding("f2", "view('context')", "See what the model is sent", id="context", show=False),
        Binding("f3", "view('evidence')", "Search every saved result", id="evidence", show=False),
        Binding("f4", "view('task')", "Edit the pinned notes", id="task", show=False),
        Binding("f5", "view('routing')", "See which model answered, and the cost", id="routing", show=False),
        Binding(
            "f6",
            "command('/routing next')",
            "Force the next route",
            id="next_route",
            show=False,
            priority=True,
        ),
        Binding("f7", "view('changes')", "Review the changed files", id="changes", show=False),
        Binding("f9", "view('sub_agents')", "Look into the sub-agents", id="sub_agents", show=False),
        Binding(
            "f10,alt+c", "view('confirm')", "Say what became of an unknown outcome", id="confirm", show=False
        ),
        Binding("f12,alt+s", "toggle_side", "side panes", id="side", tooltip="Hide or show the side panes"),
        Binding("alt+comma", "resize_side(4)", "Widen the side panes", id="side_wider", show=False),
        Binding("alt+full_stop", "resize_side(-4)", "Narrow the side panes", id="side_narrower", show=False),
        Binding("alt+n", "command('/beside')", "Open another session beside this", id="beside", show=False),
        Binding(
            "ctrl+b",
            "background",
            "Let the running command go on as a job",
            id="background",
            show=False,
            priority=True,
        ),
        Binding("ctrl+o", "transcript('expand')", "Expand or collapse tool output", id="expand", show=False),
        Binding("ctrl+f", "view('find')", "Find in the conversation", id="find", show=False),
        Binding("ctrl+l", "clear_screen", "Clear the screen", id="clear_screen", show=False),
        Binding("pageup", "page(-1)", "Scroll up", id="page_up", show=False, priority=True),
        Binding("pagedown", "page(1)", "Scroll down", id="page_down", show=False, priority=True),
        Binding("ctrl+c", "copy_text", "Copy the selection", show=False),
        Binding("f1", "view('keys')", "help", id="help", tooltip="List the keys"),
    ]
    status: StatusLine
    strip: SessionStrip
    transcript: Transcript
    composer: Composer

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self.amos = host
        self.status = StatusLine(host)
        self.strip = SessionStrip(host.app)
        self.transcript = Transcript(host)
        self.conversation = Vertical(self.transcript, id="conversation", classes="frame")
        self.conversation.border_title = "Conversation"
        self.composer, self.side = Composer(host), SideColumn()
        self.actions = ActionRunner(host)
        self._escaped_at = 0.0
        self._next_mode: dict[Mode, Mode] = {"ask": "edit", "edit": "plan", "plan": "ask", "auto": "ask"}
        self._listeners: list[Callable[[], None]] = []

    def compose(self) -> ComposeResult:
        self.add_class("-wide" if self.app.size.width >= WIDE else "-narrow")  # or all is styled twice
        self._show_side()
        yield self.status
        yield self.strip
        yield Horizontal(Vertical(self.conversation, self.composer, id="main"), self.side, id="body")
        yield KeyHints()

    async def attach(self, early: list[object]) -> None:
        from amos_tui.commands.intents import Greet
        from amos_tui.ui.panes.base import side_panes

        bench = self.amos.bench
        self.gauge = Gauge(bench, self.amos.in_front.is_set)
        await self.transcript.attach()
        followers = (self.gauge.follow, self.status.follow, self.transcript.follow, self._follow)
        self._listeners = [bench.channel.subscribe(follower) for follower in followers]
        await self.side.mount_all(side_panes(self.amos, self.side))
        await self.composer.attach()
        self._apply_settings()
        self.status.follow(Changed(topic="session"))
        self.gauge.measure.now()
        for signal in early:
            if isinstance(signal, Announcement):
                self.transcript.follow(signal)
        self.actions.open(Greet())
        if bench.launch.prompt.strip():
            self.composer.submit_argument(bench.launch.prompt)

    def on_unmount(self) -> None:
        for unsubscribe in self._listeners:
            unsubscribe()
        if self._listeners:
            self.gauge.measure.cancel()

    def on_paste(self, event: events.Paste) -> None:
        """Put a paste in the draft, wherever the focus is."""
        self.composer.take_paste(event.text)

    def stop_work(self) -> bool:
        if busy := self.amos.ready.is_set() and self.amos.bench.runs.busy:
            self.run_worker(self.amos.bench.runs.stop())
        return busy

    def clear_draft(self) -> bool:
        busy = self.amos.ready.is_set() and self.amos.bench.runs.busy
        return self.is_active and self.composer.has_focus_within and not busy and self.composer.clear_draft()

    def on_screen_suspend(self) -> None:
        self.transcript.redraw()  # its welcome gives way to a dialog

    def on_screen_resume(self) -> None:
        self.transcript.redraw()

    def action_toggle_side(self) -> None:
        self._save_side({"screen.side_panes": not self.amos.app.side[0]})

    def action_resize_side(self, columns: int) -> None:
        from amos_tui.config.sections.screen import NARROWEST_SIDE, WIDEST_SIDE

        now = min(self.amos.app.side[1] or self.size.width * 3 // 10, self.size.width // 2)
        width = max(NARROWEST_SIDE, min(now + columns, WIDEST_SIDE))
        self._save_side({"screen.side_panes": True, "screen.side_width": width})

    def _save_side(self, changes: dict[str, object]) -> None:
        async def save() -> None:
            self.amos.bench.save_settings(changes)

        if self.has_class("-wide"):
            self.actions.start(save)
        else:
            self.amos.tell(f"The side panes need {WIDE} columns. F2 to F5 and F7 open them full screen.")

    def _show_side(self) -> None:
        shown, width = self.amos.app.side
        self.set_class(not shown, "-no-side")
        self.side.styles.width = width or "30%"

    def action_background(self) -> None:
        from amos_tui.workbench.features.jobs import Shell

        if not (self.amos.ready.is_set() and self.amos.bench.feature(Shell).jobs.send_to_background()):
            raise SkipAction  # the key then moves the cursor

    def action_clear_screen(self) -> None:
        from amos_tui.commands.intents import ClearScreen

        self.actions.open(ClearScreen())

    def action_escape(self) -> None:
        self.clear_selection()
        if self.stop_work():
            return
        if not self.composer.has_focus_within:
            self.composer.focus()
        elif time.monotonic() - self._escaped_at < DOUBLE_ESCAPE_SECONDS:
            self._escaped_at = 0
            self.actions.run_command("/rewind")
        else:
            self._escaped_at = time.monotonic()

    def action_next_mode(self) -> None:
        """Switch to the next permission mode.

        A press while the workbench is still opening counts too: the first prompt may rely on it.
        """

        async def switch() -> None:
            bench = self.amos.bench
            if (mode := bench.permissions.mode) == "auto":  # it joins the cycle only once it has been chosen
                self._next_mode["plan"] = "auto"
            bench.set_mode(self._next_mode[mode])

        self.actions.start(switch)

    def action_next_pane(self) -> None:
        """Move the focus to the next pane.

        From the composer it goes to a waiting approval, else to the conversation, and then to the side panes.
        """
        from amos_tui.ui.dialogs.approval import ApprovalPanel

        if self.composer.has_focus_within:
            if panel := next(iter(self.query(ApprovalPanel)), None):
                panel.take_focus()
            else:
                self.transcript.focus()
            return
        others = [widget for widget in self.focus_chain if self.composer not in widget.ancestors]
        following = others[others.index(self.focused) + 1 :] if self.focused in others else []
        (following[0] if following else self.composer).focus()

    def action_view(self, name: str) -> None:
        async def open_view() -> None:
            from amos_tui.ui.views.opening import BY_KEY

            await self.actions.show(BY_KEY[name])

        self.actions.start(open_view)

    def action_command(self, line: str) -> None:
        self.actions.run_command(line)

    async def action_transcript(self, action: str) -> None:
        await self.transcript.run_action(action)

    def action_page(self, count: int) -> None:
        """Page through the conversation, or through an approval's preview if one is open.

        That way all of the preview can be read before answering.
        """
        from amos_tui.ui.draw.pager import Pager

        next(iter(self.query(Pager)), self.transcript).action_pages(count)

    def action_copy_text(self) -> None:
        if text := self.get_selected_text():
            self.amos.app.copy(text, "the selection")
            self.clear_selection()
        else:
            self.amos.app.action_interrupt()

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Changed) and signal.topic == "settings":
            self._apply_settings()

    def _apply_settings(self) -> None:
        from amos_tui.config.sections.general import General
        from amos_tui.config.sections.keys import Keys
        from amos_tui.config.sections.screen import ScreenSettings
        from amos_tui.ui.keymap import apply_keymap

        chosen = self.amos.bench.settings.get(ScreenSettings)
        self.amos.app.side = chosen.side_panes, chosen.side_width
        self._show_side()
        self.status.redraw()
        try:
            apply_keymap(self.amos.app, self.amos.bench.settings.get(Keys))
            if (theme := self.amos.bench.settings.get(General).theme) != self.amos.app.theme:
                self.amos.app.use_theme(theme)
        except ConfigError as error:
            self.transcript.follow(Announcement(text=str(error), level="warning"))
