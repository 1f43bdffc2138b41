"""Turns what any driver reports into the session's events, evidence and ledger."""

import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from msgspec.structs import replace

from amos_tui.addons.runtimes.tool_log import ToolLog
from amos_tui.agent.caller import record_call, unanswered
from amos_tui.agent.stream import ReplyStream
from amos_tui.harness.events import (
    Gauged,
    Planned,
    Remarked,
    Report,
    Said,
    ToolEnded,
    ToolUse,
    Used,
    todo_plan,
)
from amos_tui.schema.errors import RunStatus
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.events.conversation import ModelReplied, Noticed
from amos_tui.schema.events.runtimes import MessageKept
from amos_tui.schema.evidence import Capture
from amos_tui.schema.live import Activity, ReasoningDelta, TextDelta, ToolOutput
from amos_tui.schema.messages import Message
from amos_tui.schema.models import Usage
from amos_tui.session.journal import Session

TAIL_CHARACTERS = 2000
_STEP_MARKS = {"completed": "✓", "in_progress": "▸", "pending": "○"}


class TurnObserver:
    """Records a driver's reports in the session, for one run.

    `kept` are the ids of the messages that were recorded before a detach.
    """

    def __init__(
        self,
        session: Session,
        request: RequestSent,
        tools: ToolLog,
        kept: set[str],
        on_gauged: Callable[[Gauged], None],
    ) -> None:
        self._session, self._request, self._kept, self._on_gauged = session, request, kept, on_gauged
        self.tools, self.permit = tools, tools.permit
        self.text = ""  # the last thing that the agent said
        self._request_seq, self._began = 0, time.monotonic()
        self._usage, self.model = Usage(), ""
        self._plan = Planned(steps=())
        self._stream: ReplyStream | None = None
        self._streaming = AsyncExitStack()
        self._deltas: list[str] = []

    async def begin(self, events: Sequence[Event], captures: Sequence[Capture]) -> None:
        """Commit the run's opening events and its request.

        The request stays open until `close`, so a crash leaves its cost unknown rather than zero.
        """
        self._request_seq = self._session.state.seq + len(events) + 1  # in case a stop cuts the wait short
        self._request_seq = await self._session.append(
            *events, self._request, captures=captures, durable=True
        )
        self._session.channel.publish(Activity(label=f"waiting for {self._request.target.connector}"))

    async def report(self, report: Report) -> None:
        session = self._session
        match report:
            case TextDelta():
                self._deltas.append(report.text)
                (await self._open_stream()).add_text(report.text)
            case ReasoningDelta():
                (await self._open_stream()).add_reasoning(report.text)
            case Said() if report.id not in self._kept:
                cut_off = self.tools.stopping and not report.id  # a message with an id is complete
                await self._commit_message(report.text, report.id, partial=cut_off)
            case ToolUse():
                await self._commit_thought()
                await self.tools.began(report)
            case ToolEnded():
                await self._commit_thought()
                await self.tools.ended(report)
                if report.outcome.ok and (plan := todo_plan(report.use)):
                    await self.report(plan)
            case ToolOutput():
                session.channel.publish(
                    replace(report, tail=session.clean_text(report.tail)[-TAIL_CHARACTERS:])
                )
            case Activity():
                session.channel.publish(report)
            case Planned() if report != self._plan and report.steps:
                self._plan = report
                steps = (f"{_STEP_MARKS.get(status, '○')} {step}" for status, step in report.steps)
                await session.append(Noticed(text="\n".join(["Plan", *steps])))
            case Used():
                self._usage = report.usage
            case Gauged():
                self.model = report.model or self.model
                self._on_gauged(report)
            case Remarked():
                await session.append(Noticed(text=report.text, level=report.level))
            case _ if not isinstance(report, Report):  # from a driver of the user's
                raise TypeError(f"{type(report).__name__} is not a report of amos_tui.harness.events")

    async def finish_message(self, status: RunStatus) -> None:
        """Commit what was streamed and never closed."""
        if self._stream:
            await self._commit_message("".join(self._deltas), partial=status != "done" and bool(self._deltas))

    async def close(self, status: RunStatus) -> None:
        """Give every open call its receipt, and enter the turn in the ledger."""
        await self.tools.close()
        target = self._request.target
        call = replace(
            unanswered(self._session, self._request_seq, self._request),
            target=replace(target, model=self.model or target.model),
            status=status if status in ("cancelled", "interrupted", "failed") else "completed",
            usage=self._usage,
            cost=self._usage.cost or None,  # a harness reports 0 for a model whose price it does not know
            seconds=time.monotonic() - self._began,
        )
        await record_call(self._session, call)

    async def _open_stream(self) -> ReplyStream:
        if not self._stream:
            self._stream = ReplyStream(self._session)
            await self._streaming.enter_async_context(self._stream.attempt())
        return self._stream

    async def _commit_thought(self) -> None:
        """Commit pending reasoning, so that it comes before the tool call that it led to."""
        if self._stream and not self._deltas:
            await self._commit_message("")

    async def _commit_message(self, text: str, message_id: str = "", *, partial: bool = False) -> None:
        reasoning = self._stream.reasoning if self._stream else ""
        self._stream, self._deltas = None, []
        await self._streaming.aclose()
        events: list[Event] = [
            ModelReplied(message=Message(role="assistant", text=text), reasoning=reasoning, partial=partial)
        ]
        if message_id:
            self._kept.add(message_id)
            events.append(MessageKept(id=message_id))
        await self._session.append(*events)
        if text.strip():
            self.text = self._session.clean_text(text)
