"""Opening, switching and closing the sessions of the app."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.ports import Question
from amos_tui.ui.host import AppHost, MainHost, SessionHost
from amos_tui.ui.interaction import ScreenInteraction
from amos_tui.ui.pacing import Paced
from amos_tui.ui.sessions.standing import name_of, still_running
from amos_tui.ui.signals import CameToFront, WaitingChanged

if TYPE_CHECKING:
    from amos_tui.commands.intents import OpenBeside
    from amos_tui.workbench.bench import Workbench

MOST_OPEN = 16
FIRST_MODE = "session-1"


class OpenSessions:
    """The sessions side by side, each with its own workbench and main screen."""

    def __init__(self, app: AppHost, launch: Launch, make_main: Callable[[SessionHost], MainHost]) -> None:
        self._app, self._make_main, self._numbers = app, make_main, count(1)
        self._benches: dict[SessionHost, Workbench] = {}
        self._show_strip = Paced(lambda: self.front.main.strip.update(), delay=0.1)
        self.hosts: list[SessionHost] = []
        self.front = self._add(launch)
        self.front.in_front.set()

    async def connect(self, host: SessionHost, bench: "Workbench") -> None:
        """Open a session's workbench, and join its screen to it."""
        early: list[object] = []
        stop_collecting = host.channel.subscribe(early.append)
        try:
            host.bench = self._benches[host] = await bench.__aenter__()
        finally:
            stop_collecting()
        await host.main.attach(early)
        host.ready.set()

    async def open_beside(self, opener: SessionHost, wanted: "OpenBeside") -> None:
        """Open a session in front. One that the user has not used gives way to a worktree's."""
        if there := next(
            (h for h, bench in self._benches.items() if bench.session.id == wanted.session), None
        ):
            self._bring_forward(there)
            return
        if len(self.hosts) >= MOST_OPEN:
            raise UsageError(
                f"Up to {MOST_OPEN} sessions can be open. /close closes one, and /resume finds it again."
            )
        await self._open(opener, wanted)
        unused = not (opener.bench.session.state.seq or opener.bench.runs.busy or opener.main.composer.text)
        if wanted.worktree and unused:
            self._app.run_worker(self._remove(opener))

    def switch(self, number: int | None) -> None:
        """Go to the session with this number, from 1, or else to the next."""
        if number is None and len(self.hosts) == 1:
            self._app.tell("Only this session is open. /beside opens another.")
        elif number is None:
            self._bring_forward(self.hosts[(self.hosts.index(self.front) + 1) % len(self.hosts)])
        elif number <= len(self.hosts):
            self._bring_forward(self.hosts[number - 1])
        else:
            self._app.tell(f"There is no session {number}.", "warning")

    async def close(self, host: SessionHost, farewell: str) -> None:
        """Close a session. If it is the last, a new one in the project's folder takes its place."""
        from amos_tui.commands.intents import OpenBeside

        if running := still_running(host):
            asked = Question(
                text=f"Close this session, and stop {running}?", options=("No", "Yes"), free_text=False
            )
            if await host.bench.interaction.ask(asked) != "Yes":
                return
        if len(self.hosts) == 1:
            await self._open(host, OpenBeside(in_project=True))
        self._app.run_worker(
            self._remove(host, farewell or f"Closed “{name_of(host)}”. /resume finds it again.")
        )

    async def close_all(self) -> None:
        self._show_strip.cancel()
        benches, self._benches = self._benches.values(), {}
        await asyncio.gather(*(bench.__aexit__() for bench in benches))

    def _add(self, launch: Launch) -> SessionHost:
        host = SessionHost(self._app, launch, f"session-{next(self._numbers)}")
        host.main = self._make_main(host)
        self._app.add_mode(host.mode, lambda: host.main)
        host.channel.subscribe(partial(self._follow, host))
        self.hosts.append(host)
        return host

    async def _open(self, opener: SessionHost, wanted: "OpenBeside") -> None:
        from amos_tui.wiring import new_workbench

        # It keeps the launch's endpoint, mode and limits. What the user has trusted since is in force already.
        launch = replace(
            opener.launch,
            workspace=opener.bench.workspace.project if wanted.in_project else opener.bench.workspace.root,
            session=wanted.session,
            worktree=wanted.worktree,
            resume=bool(wanted.worktree),
            prompt=wanted.prompt,
            attach_here=False,
            trust=False,
            pins=(),
            runtime_resume=None,
        )
        await self._bring_forward(host := self._add(launch))
        bench = new_workbench(launch, ScreenInteraction(host), host.channel, opener.bench.shared)
        bench.connectors = opener.bench.connectors.for_session()
        try:
            await self.connect(host, bench)
        except AmosError:
            opener.main.composer.paste(host.main.composer.text)
            self._bring_forward(opener)
            await self._remove(host)
            raise
        self._show_strip.now()

    async def _remove(self, host: SessionHost, farewell: str = "") -> None:
        """Run it outside the session's own workers, which it cancels."""
        if host not in self.hosts:
            return
        place = self.hosts.index(host)
        self.hosts.remove(host)
        if host is self.front:
            self._bring_forward(self.hosts[max(0, place - 1)])
        self._show_strip.now()
        if farewell:
            self.front.channel.publish(Announcement(text=farewell))
        if bench := self._benches.get(host):
            await bench.runs.stop()
        self._app.workers.cancel_group(self._app, host.mode)
        await self._app.remove_mode(host.mode)
        if bench := self._benches.pop(host, None):
            await to_completion(bench.__aexit__())

    def _bring_forward(self, host: SessionHost) -> Awaitable[None]:
        """Show a session at once. Await the result for a new one's screen to be mounted."""
        self.front.in_front.clear()
        self.front = host
        mounted = self._app.switch_mode(host.mode)
        host.in_front.set()
        host.main.strip.update()
        host.channel.publish(CameToFront())
        return mounted

    def _follow(self, host: SessionHost, signal: object) -> None:
        match signal:
            case Logged(event=RunEnded(status=status)):
                host.last_ending = status
            case Changed(topic="session"):
                host.last_ending = ""
            case WaitingChanged(began=True) if host is not self.front and not self.front.main.is_active:
                self._app.tell(f"“{name_of(host)}” is waiting for you. F8 goes to it.", "warning")
            case Logged(event=CallEnded()) | Changed(topic="busy" | "title") | WaitingChanged():
                pass
            case _:
                return
        if len(self.hosts) > 1:
            self._show_strip.request()
