"""The core's approvals and questions, put to the person at the screen."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from amos_tui.schema.ports import Approval, Decision, Question
from amos_tui.ui.host import AppHost

TYPING_PAUSE_SECONDS = 1.0


class ScreenInteraction:
    """Shows each approval as a panel and each question as a dialog, one of each at a time."""

    def __init__(self, app: AppHost) -> None:
        self._app = app
        self._approving, self._asking = asyncio.Lock(), asyncio.Lock()  # sub-runs can ask at the same time

    async def approve(self, approval: Approval) -> Decision:
        from amos_tui.ui.dialogs.approval import ApprovalPanel

        main = self._app.main
        async with self._approving, self._waiting():
            panel = ApprovalPanel(approval, self._app)
            await main.query_one("#main").mount(panel, after=main.conversation)
            if self._app.screen is not main:
                self._app.tell("An approval is waiting. Esc goes back to it.", "warning")
            try:
                return await panel.decision
            finally:
                if panel.has_focus_within:
                    main.composer.focus()
                panel.remove()

    async def ask(self, question: Question) -> str | None:
        from amos_tui.ui.dialogs.base import show
        from amos_tui.ui.dialogs.question import QuestionDialog

        await self._app.ready.wait()
        async with self._asking, self._waiting():
            # Wait for a pause in typing, or the dialog would take keys meant for the draft.
            while (
                self._app.main.composer.text
                and time.monotonic() - self._app.last_key_at < TYPING_PAUSE_SECONDS
            ):
                await asyncio.sleep(0.1)
            return await show(self._app, QuestionDialog(question))

    @asynccontextmanager
    async def _waiting(self) -> AsyncIterator[None]:
        status = self._app.main.status
        status.set_waiting(+1)
        try:
            yield
        finally:
            status.set_waiting(-1)
