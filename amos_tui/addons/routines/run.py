"""Running a routine until it stops. In the session that is one run."""

import asyncio

from msgspec.structs import replace

from amos_tui.addons.routines import flows
from amos_tui.addons.routines.progress import HaltedError, Progress
from amos_tui.addons.routines.values import as_text
from amos_tui.addons.routines.walker import Walker
from amos_tui.agent.envelope import STOPPED, Envelope
from amos_tui.agent.intake import take_in
from amos_tui.agent.spec import Hooks, RunResult, RunSpec
from amos_tui.context.budget import result_limit
from amos_tui.schema.errors import AmosError, LimitError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import Noticed, RunEnded, RunStarted
from amos_tui.schema.events.routines import Ending, RoutineStopped, StepMoved
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.session.journal import Session

_RESUME = "/routine resume"
_GO_ON = f"{_RESUME} goes on from here."
_NEXT = {
    "verdict": "/routine resume asks its verifier again, and /routine confirm PROOF vouches for it.",
    "condition": "/routine resume tests it again, and /routine confirm goes on regardless.",
    "outcome": "Check, then /routine confirm PROOF if it did, or /routine retry if it did not.",
    "approval": _GO_ON,
    "limit": _GO_ON,
    None: "/routine retry tries that step again.",
}


class RoutineRun(Envelope):
    """A routine, from its start or a resume until it next stops."""

    def __init__(
        self, progress: Progress, opening: Event, spec: RunSpec, walker: Walker, clock: Hooks
    ) -> None:
        """`clock` is the only hook applied here, since each task is a run with all the hooks."""
        super().__init__(progress.session, [clock])
        self._progress, self._opening, self._spec, self._walker = progress, opening, spec, walker
        self._stopped = RoutineStopped(ending="stopped")

    async def start(self) -> None:
        started = RunStarted(route=self._spec.route, mode=self._spec.permissions.mode)
        await self.session.append(started, self._opening)

    async def work(self) -> RunResult:
        progress = self._progress
        try:
            output = await self._walker.walk()
        except HaltedError as halted:
            ending: Ending = "failed" if halted.status == "failed" else "waiting"
            self._stopped = RoutineStopped(ending=ending, step=halted.step.path)
            return RunResult(status=halted.status, reason=await _explained(progress, halted.step))
        text, skipped = as_text(output or ""), flows.report(progress)
        told = "\n\n".join(filter(None, [text, skipped]))
        await _hand_to_chat(self.session, f"routine {progress.started.name}", told, self._spec)
        if skipped:
            await self.session.append(Noticed(text=skipped, level="warning"))
        self._stopped = RoutineStopped(ending="completed")
        return RunResult(status="done", text=_nothing_to_do(progress) or text)

    def result_of(self, error: AmosError | asyncio.CancelledError) -> RunResult:
        result = super().result_of(error)
        can_go_on = (isinstance(error, LimitError) or result is STOPPED) and _RESUME not in result.reason
        return replace(result, reason=f"{result.reason} {_GO_ON}") if can_go_on else result

    def closing_events(self, ended: RunEnded) -> list[Event]:
        return [replace(self._stopped, reason=ended.reason), ended]


async def _hand_to_chat(session: Session, name: str, output: str, spec: RunSpec) -> None:
    """Attach the routine's output to the conversation, so that the user can discuss it."""
    if output.strip():
        prompt = Prompt(text="", attachments=(Attachment(name=f"result of the {name}", text=output),))
        said, captures = take_in(session, prompt, result_limit(spec.route.target), steering=False)
        await session.append(*said, captures=captures)


def _nothing_to_do(progress: Progress) -> str:
    """What to say in place of a result, if every task was skipped."""
    first, *others = (progress.step(task.name) for task in progress.plan.routine.tasks)
    if any(step.status != "skipped" for step in (first, *others)):
        return ""
    return f"Nothing to do: every task was skipped, starting with {first.path} ({first.detail})."


async def _explained(progress: Progress, step: StepMoved) -> str:
    """Where and why the routine stopped, and then the commands that go on from there."""
    name = step.path.partition(":")[0] or progress.started.name
    if step.awaits == "limit" and _RESUME in step.detail:  # one of the routine's caps, with its own advice
        return f"{name} {step.state}: {step.detail}"
    advice = _NEXT[step.awaits]
    if step.awaits == "verdict" and not step.call:
        advice = "/routine confirm PROOF says yes, and /routine cancel ends it."
    elif step.awaits == "verdict" and step.doubts:
        advice = advice.replace("/routine resume", "/routine retry")
    on = ""
    if (item := flows.item_at(progress, step.path)) and not step.general:
        on = f" on “{flows.label_of((await flows.read_items(progress, item.flow))[item.index])}”"
        advice += " /routine skip goes on without this item."
    return f"{name} {step.state}{on}: {step.detail}\n{advice}"
