"""Everything that the next step needs to know about a session, derived from its events."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import MAIN, RUNTIME, CallEnded, RequestSent
from amos_tui.schema.events.checklist import ChecklistSet
from amos_tui.schema.events.conversation import (
    ContextAdded,
    ModelReplied,
    Rerouted,
    RunEnded,
    RunStarted,
    UserSaid,
)
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.messages import Message, ToolCall
from amos_tui.schema.models import Route, Usage
from amos_tui.schema.tokens import estimate_message
from amos_tui.schema.values import Value
from amos_tui.schema.window import Item, ItemKind
from amos_tui.state.files import FileView, note_views
from amos_tui.state.spend import Spend
from amos_tui.state.window import Window

FOLD_VERSION = 2  # raise it when `apply` changes its result: older checkpoints are then ignored
SIZES_KEPT = 64


class RunningJob(Value):
    """A background job whose end is not recorded yet."""

    intent: ToolStarted
    record: int | None  # the evidence whose outcome is "running", unless the command itself has ended


@dataclass
class SessionState:
    """A session's current state, built by applying its events in order."""

    seq: int = 0
    turn: int = 0
    step: int = 0
    turn_began_at_step: int = 0
    window: Window = field(default_factory=Window)
    route: Route | None = None
    running: bool = False
    awaited_calls: dict[str, ToolCall] = field(default_factory=dict)  # asked for, not yet answered
    started_tools: dict[str, ToolStarted] = field(default_factory=dict)
    open_requests: dict[int, RequestSent] = field(default_factory=dict)
    last_request: RequestSent | None = None
    last_request_at: float = 0.0
    last_usage: Usage = field(default_factory=Usage)
    request_sizes: list[int] = field(default_factory=list)
    spend: Spend = field(default_factory=Spend)
    run_spend: Spend = field(default_factory=Spend)
    seen_files: dict[str, FileView] = field(default_factory=dict)
    jobs: dict[int, RunningJob] = field(default_factory=dict)
    last_job: int = 0
    unreported_jobs: dict[int, ToolFinished] = field(
        default_factory=dict
    )  # ended, and the model is not told yet
    checklist: ChecklistSet = field(default_factory=ChecklistSet)
    checklist_step: int = 0  # the step that set it
    situation: dict[str, str] = field(default_factory=dict)  # as the instructions give it
    rewound: list[tuple[int, int]] = field(default_factory=list)  # seq ranges, the end excluded

    def apply(self, logged: Logged) -> None:
        self.seq = logged.seq
        match event := logged.event:
            case RunStarted():
                self.turn += 1
                self.turn_began_at_step = self.step
                self.route, self.running, self.run_spend = event.route, True, Spend()
                self.situation = self.situation or event.situation
            case Rerouted():
                self.route = event.route
            case RunEnded():
                self.running = False
            case UserSaid():
                self._add("user", Message(role="user", text=event.text))
            case ContextAdded():
                images = (event.image,) if event.image else ()
                message = Message(role="user", text=event.text, images=images)
                self._add(event.kind, message, event.label, event.evidence)
                note_views(self.seen_files, event.seen, event.seen_in_part)
                self.unreported_jobs.pop(event.reports_job or 0, None)
            case ChecklistSet():
                self.checklist, self.checklist_step = event, self.step
            case ModelReplied():
                self._replied(event)
            case ToolStarted():
                self.started_tools[event.call_id] = event
            case ToolFinished():
                self._tool_finished(event)
            case RequestSent():
                self._request_sent(event, logged.at)
            case CallEnded():
                self._call_ended(event)
            case WindowEdited():
                self.window.splice(event.removed, event.put)
                if event.rewound_to is not None:
                    self.rewound.append((event.rewound_to, logged.seq))
                    self.seen_files.clear()  # it may have seen them only in the part that is gone
                if event.redoes:
                    self.rewound = [hidden for hidden in self.rewound if hidden[1] != event.redoes]

    def is_rewound(self, seq: int) -> bool:
        return any(start <= seq < end for start, end in self.rewound)

    def _add(
        self,
        kind: ItemKind,
        message: Message,
        label: str = "",
        evidence: int | None = None,
        hidden: int = 0,
        reads: tuple[tuple[str, str], ...] = (),
    ) -> None:
        self.window.append(
            Item(
                id=self.seq,
                kind=kind,
                message=message,
                estimate=estimate_message(message) + hidden,
                label=label,
                turn=self.turn,
                step=self.step,
                evidence=evidence,
                reads=reads,
            )
        )

    def _replied(self, event: ModelReplied) -> None:
        message = event.message
        self.step += 1
        self.awaited_calls.update((call.id, call) for call in message.calls)
        if message.calls or message.text.strip():  # providers reject an empty message
            self._add("step" if message.calls else "answer", message, hidden=event.reasoning_tokens)

    def _tool_finished(self, event: ToolFinished) -> None:
        intent = self.started_tools.pop(event.call_id, None)
        if intent and event.starts_job:
            record = event.evidence if event.outcome.status == "running" else None
            self.jobs[event.starts_job], self.last_job = (
                RunningJob(intent=intent, record=record),
                event.starts_job,
            )
        if event.ends_job:
            self._job_ended(event.ends_job, event)
        self.unreported_jobs.pop(event.reports_job or 0, None)
        note_views(self.seen_files, event.seen, event.seen_in_part)
        if self.awaited_calls.pop(event.call_id, None):
            message = Message(
                role="tool",
                text=event.text,
                images=(event.image,) if event.image else (),
                call_id=event.call_id,
                failed=not event.outcome.ok,
            )
            self._add("result", message, event.receipt, event.evidence, reads=_reads(event))

    def _job_ended(self, number: int, event: ToolFinished) -> None:
        if not (job := self.jobs.pop(number, None)):
            return
        if not job.intent.private:
            self.unreported_jobs[number] = event
        for item in self.window.items.values():
            if job.record and item.evidence == job.record and item.kind == "result":
                label = f"{item.label.rpartition(': running')[0]}: {event.outcome.label}"
                self.window.items[item.id] = replace(item, label=label)

    def _request_sent(self, event: RequestSent, at: float) -> None:
        self.open_requests[self.seq] = event
        if event.purpose == MAIN:
            self.last_request, self.last_request_at = event, at
        self._count_as_unpriced(event, 1)

    def _count_as_unpriced(self, request: RequestSent, change: int) -> None:
        """Count an external runtime's open turn as a call of unknown cost, or stop counting it.

        The turn is recorded only at its end, and what it has spent until then is unknown.
        """
        if request.purpose == RUNTIME:
            self.spend.unpriced += change
            self.run_spend.unpriced += change

    def _call_ended(self, event: CallEnded) -> None:
        self.spend.add(event)
        self.run_spend.add(event)
        request = self.open_requests.get(event.request)
        if request is None or request.purpose != event.purpose:
            return  # a sub-run's call, recorded here too
        self._count_as_unpriced(self.open_requests.pop(event.request), -1)
        if event.purpose != MAIN or event.status != "completed":
            return
        reported, estimated = event.usage.input, request.estimated_input_tokens
        self.last_usage = event.usage
        self.request_sizes = [*self.request_sizes[1 - SIZES_KEPT :], reported or estimated]
        if reported and not self.window.looks_cut(reported, estimated):
            self.window.calibrate(reported, event.target, request.head_estimate, event.request)


def _reads(event: ToolFinished) -> tuple[tuple[str, str], ...]:
    """The (source, part) pairs that a read's result shows the model. An empty part means all of it."""
    if event.effect != "read" or not event.outcome.ok:
        return ()
    parts = dict.fromkeys(event.seen_in_part, event.summary)
    parts |= {path: f"{first}-{last}" for path, (first, last, _) in event.seen_in_part.items() if first}
    files = tuple((path, parts.get(path, "")) for path in event.seen)
    return files or ((f"{event.tool} {event.summary}", ""),) * event.requested_range
