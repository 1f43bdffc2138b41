"""Reopening a session in the mode that it was left in, if that is the stricter one."""

import asyncio
from collections.abc import Callable
from typing import get_args

from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.conversation import RunStarted
from amos_tui.schema.events.mode_choice import ModeChosen
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.ports import Mode
from amos_tui.session.journal import Session
from amos_tui.session.queries import latest_events
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature

MOST_LOOKED_AT = 200  # of a session's latest runs and switches
_looseness = get_args(Mode).index


class OwnMode(Feature):
    """Records each switch of mode, and goes back to it unless the launch names a mode.

    It only ever tightens, so a stored or imported session grants nothing.
    """

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._recording: set[asyncio.Task[None]] = set()
        self._unsubscribe: Callable[[], None] = lambda: None

    async def session_opened(self) -> None:
        bench = self.bench
        if not bench.launch.interactive:
            return
        self._unsubscribe()
        if not bench.launch.mode:
            await self._restore()
        self._unsubscribe = bench.channel.subscribe(self._follow)

    async def session_closing(self) -> None:
        await asyncio.gather(*self._recording)

    async def close(self) -> None:
        self._unsubscribe()
        await self.session_closing()

    async def _restore(self) -> None:
        bench, past = self.bench, await self._past_modes()
        if not past or _looseness(past[-1]) >= _looseness(bench.permissions.mode):
            return
        if [mode for mode in past if mode != "plan"][-1:] == ["ask"]:
            bench.set_mode("ask")  # so that leaving plan mode leads there again
        bench.set_mode(past[-1])
        text = f"This session stays in {past[-1]} mode, as it was left. /mode changes it."
        bench.channel.publish(Announcement(text=text))

    async def _past_modes(self) -> list[Mode]:
        """Oldest first. A headless run is in `ask` without anyone's choosing that, so it does not count."""
        session, kinds = self.bench.session, (ModeChosen, RunStarted)
        found = (
            await latest_events(session.store, session.id, kinds, MOST_LOOKED_AT) if session.state.seq else []
        )
        return [
            event.mode
            for event in (logged.event for logged in found)
            if isinstance(event, ModeChosen)
            or (isinstance(event, RunStarted) and not (event.unattended and event.mode == "ask"))
        ]

    def _follow(self, signal: object) -> None:
        """An unused session is not stored for the sake of its mode. Its first run records that."""
        session = self.bench.session
        if (
            isinstance(signal, Changed)
            and signal.topic == "mode"
            and session.state.seq
            and not session.read_only
        ):
            task = asyncio.create_task(self._record(session, self.bench.permissions.mode))
            self._recording.add(task)
            task.add_done_callback(self._recording.discard)

    async def _record(self, session: Session, mode: Mode) -> None:
        try:
            await session.append(ModeChosen(mode=mode))
        except AmosError as error:
            text = f"The switch to {mode} mode holds, but is not saved with the session. {error}"
            self.bench.channel.publish(Announcement(text=text, level="warning"))
