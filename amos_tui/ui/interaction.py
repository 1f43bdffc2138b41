"""The core's approvals and questions, put to the person at the screen."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from amos_tui.schema.ports import Approval, Decision, Question
from amos_tui.ui.host import SessionHost
from amos_tui.ui.signals import WaitingChanged

TYPING_PAUSE_SECONDS = 1.0


class ScreenInteraction:
    """Shows each approval as a panel and each question as a dialog, one of each at a time."""

    def __init__(self, host: SessionHost) -> None:
        self._host = host
        self._approving, self._asking = asyncio.Lock(), asyncio.Lock()  # sub-runs can ask at the same time

    async def approve(self, approval: Approval) -> Decision:
        from amos_tui.ui.dialogs.approval import ApprovalPanel

        main = self._host.main
        async with self._approving, self._waiting():
            panel = ApprovalPanel(approval, self._host)
            await main.query_one("#main").mount(panel, after=main.conversation)
            if self._host.screen is not main:
                self._host.tell("An approval is waiting. Esc goes back to it.", "warning")
            try:
                return await panel.decision
            finally:
                if panel.has_focus_within:
                    main.composer.focus()
                panel.remove()

    async def ask(self, question: Question) -> str | None:
        from amos_tui.ui.dialogs.base import show
        from amos_tui.ui.dialogs.question import QuestionDialog

        await self._host.ready.wait()
        async with self._asking, self._waiting():
            # Wait for a pause in typing, or the dialog would take keys meant for the draft.
            while (
                self._host.main.composer.text
                and time.monotonic() - self._host.app.last_key_at < TYPING_PAUSE_SECONDS
            ):
                await asyncio.sleep(0.1)
            return await show(self._host, QuestionDialog(question))

    @asynccontextmanager
    async def _waiting(self) -> AsyncIterator[None]:
        """Count as waiting for the user, and go on once they are looking: it must never take their keyboard."""
        host = self._host
        host.waiting += 1
        host.channel.publish(WaitingChanged(began=True))
        try:
            await host.in_front.wait()
            yield
        finally:
            host.waiting -= 1
            host.channel.publish(WaitingChanged(began=False))
