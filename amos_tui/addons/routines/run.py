"""Running a routine until it stops. In the session that is one run."""

import asyncio

from msgspec.structs import replace

from amos_tui.addons.routines.progress import HaltedError, Progress
from amos_tui.addons.routines.walker import Walker
from amos_tui.agent.envelope import STOPPED, Envelope
from amos_tui.agent.intake import take_in
from amos_tui.agent.spec import Hooks, RunResult, RunSpec
from amos_tui.context.budget import result_limit
from amos_tui.schema.errors import AmosError, LimitError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import RunEnded, RunStarted
from amos_tui.schema.events.routines import Ending, RoutineStopped, StepMoved
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.session.journal import Session
from amos_tui.tools.builtin.stores import Stores

_RAISE_CAP = (
    "/routine resume goes on, and with calls=N, tokens=N, cost=N or time=N it raises the routine's cap."
)
_GO_ON = "/routine resume goes on from here."
_NEXT = {
    "verdict": "/routine resume asks its verifier again, and /routine confirm PROOF vouches for it.",
    "condition": "/routine resume tests it again, and /routine confirm goes on regardless.",
    "outcome": "Check, then /routine confirm PROOF if it did, or /routine retry if it did not.",
    "approval": "/routine resume asks again.",
    "limit": _RAISE_CAP,
    None: "/routine retry tries that step again.",
}


class RoutineRun(Envelope):
    """A routine, from its start or a resume until it next stops."""

    def __init__(
        self, progress: Progress, opening: Event, spec: RunSpec, stores: Stores, clock: Hooks
    ) -> None:
        """`clock` is the only hook applied here, since each task is a run with all the hooks."""
        super().__init__(progress.session, [clock])
        self._progress, self._opening, self._spec, self._stores = progress, opening, spec, stores
        self._stopped = RoutineStopped(ending="stopped")

    async def start(self) -> None:
        started = RunStarted(route=self._spec.route, mode=self._spec.permissions.mode)
        await self.session.append(started, self._opening)

    async def work(self) -> RunResult:
        progress = self._progress
        try:
            output = await Walker(progress, self._spec, self._stores).walk()
        except HaltedError as halted:
            ending: Ending = "failed" if halted.status == "failed" else "waiting"
            self._stopped = RoutineStopped(ending=ending, step=halted.step.path)
            return RunResult(status=halted.status, reason=_explained(progress, halted.step))
        await _hand_to_chat(self.session, f"routine {progress.started.name}", output, self._spec)
        self._stopped = RoutineStopped(ending="completed")
        return RunResult(status="done", text=output)

    def result_of(self, error: AmosError | asyncio.CancelledError) -> RunResult:
        result = super().result_of(error)
        advice = _RAISE_CAP if isinstance(error, LimitError) else _GO_ON if result is STOPPED else ""
        return replace(result, reason=f"{result.reason} {advice}".strip())

    def closing_events(self, ended: RunEnded) -> list[Event]:
        return [replace(self._stopped, reason=ended.reason), ended]


async def _hand_to_chat(session: Session, name: str, output: str, spec: RunSpec) -> None:
    """Attach the routine's output to the conversation, so that the user can discuss it."""
    if output.strip():
        prompt = Prompt(text="", attachments=(Attachment(name=f"result of the {name}", text=output),))
        said, captures = take_in(session, prompt, result_limit(spec.route.target), steering=False)
        await session.append(*said, captures=captures)


def _explained(progress: Progress, step: StepMoved) -> str:
    name = step.path.partition(":")[0] or progress.started.name
    state = "failed" if step.status == "failed" else f"is {step.verdict or 'waiting'}"
    advice = _NEXT[step.awaits]
    if step.awaits == "verdict" and not step.call:
        advice = "/routine confirm PROOF says yes, and /routine cancel ends it."
    elif step.awaits == "verdict" and step.doubts:
        advice = advice.replace("/routine resume", "/routine retry")
    return f"{name} {state}: {step.detail} {advice}"
