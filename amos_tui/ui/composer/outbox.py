"""Tracking submitted drafts until they are logged. One that is not sent returns to the input."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from amos_tui.schema.drafts import Draft, pasted, stacked
from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import RunEnded, UserSaid
from amos_tui.schema.live import Changed
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.text import one_line
from amos_tui.ui.composer.tray import Entry
from amos_tui.ui.host import SessionHost
from amos_tui.workbench.attachments import prompt_from


@dataclass(eq=False)
class _PendingMessage:
    draft: Draft
    prompt: Prompt


class Outbox:
    """Sends drafts in order, and gives back those that a failed or stopped run did not take."""

    def __init__(self, host: SessionHost, give_back: Callable[[Draft], None]) -> None:
        self._host, self._runs, self._give_back = host, host.bench.runs, give_back
        self._pending: list[_PendingMessage] = []  # handed over, and not yet in the log
        self._in_order = asyncio.Lock()  # a slow attachment must not let a later message pass
        self._run_failed = False

    @property
    def unsent(self) -> list[Draft]:
        return [pending.draft for pending in self._pending]

    @property
    def held(self) -> list[Attachment]:
        """Attachments queued for the next prompt with no text of their own, such as a command's output."""
        return [each for queued in self._runs.held for each in queued.prompt.attachments]

    async def send(self, draft: Draft, steers: bool) -> None:
        try:
            async with self._in_order:
                prompt = await prompt_from(self._host.bench, draft)
        except AmosError:
            self._give_back(draft)
            raise
        self._pending.append(_PendingMessage(draft, prompt))
        await self._host.main.actions.send(prompt, steers=steers)

    def take_back(self) -> Draft | None:
        """Remove the latest queued message, and return its draft."""
        taken = self._runs.take_queued(self._runs.messages[-1:])
        return self._withdraw(taken[0]) if taken else None

    def drop_held(self) -> None:
        self._runs.take_queued(self._runs.held[-1:])

    def entries(self) -> list[Entry]:
        waiting = self._runs.messages
        return [
            (
                (
                    (
                        "↳ steering  " if queued.steers and self._runs.steerable else "⋯ queued    ",
                        "secondary",
                    ),
                    (one_line(queued.prompt.text, 300), ""),
                ),
                ("↑ takes back" if queued is waiting[-1] else "", "muted"),
            )
            for queued in waiting
        ]

    def follow(self, signal: object) -> None:
        match signal:
            case Logged(event=UserSaid()):
                for pending in self._under_way()[:1]:
                    self._pending.remove(pending)
            case Logged(event=RunEnded(status=status)):
                self._run_failed = status != "done"
                for pending in [] if self._run_failed else self._under_way():
                    self._pending.remove(pending)
            case Changed(topic="busy") if self._runs.busy:
                self._run_failed = False
            case Changed(topic="busy"):
                asyncio.get_running_loop().call_soon(self._after_operation)  # the next may start at once

    def _after_operation(self) -> None:
        runs = self._runs
        if runs.busy:
            return
        waiting = runs.messages
        returned = [self._withdraw(pending.prompt) for pending in self._under_way()]
        if waiting and runs.completed and not (self._run_failed or returned):
            self._host.main.transcript.action_bottom()
            self._host.main.actions.start(runs.send_queued)
        elif returned := returned + [self._withdraw(prompt) for prompt in runs.take_queued(waiting)]:
            self._give_back(stacked(returned))

    def _under_way(self) -> list[_PendingMessage]:
        queue = self._runs.queue
        return [pending for pending in self._pending if not any(q.prompt is pending.prompt for q in queue)]

    def _withdraw(self, prompt: Prompt) -> Draft:
        for pending in self._pending:
            if pending.prompt is prompt:
                self._pending.remove(pending)
                return pending.draft
        if prompt.attachments:  # another feature queued it, so its words do not name them
            self._runs.enqueue(replace(prompt, text=""), steers=False)
        return pasted(prompt.text)
