"""One stretch of a routine, from its start or a resume to its next stop. In the session it is one run."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager

from msgspec.structs import replace

from amos_tui.agent.intake import take_in
from amos_tui.agent.recovery import run_ended, settle
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.context.budget import result_limit
from amos_tui.routines.progress import HaltedError, Progress
from amos_tui.routines.walker import Walker
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import INTERNAL_ERROR, AmosError, LimitError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import RunEnded, RunStarted
from amos_tui.schema.events.routines import Ending, RoutineStopped, StepMoved
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.session.journal import Session
from amos_tui.tools.builtin.stores import Stores

_RAISE_CAP = (
    "/routine resume goes on, and with calls=N, tokens=N, cost=N or time=N it raises the routine's cap."
)
_NEXT = {
    "verdict": "/routine resume asks its verifier again, and /routine confirm PROOF vouches for it.",
    "condition": "/routine resume tests it again, and /routine confirm goes on regardless.",
    "outcome": "Check, then /routine confirm PROOF if it did, or /routine retry if it did not.",
    "approval": "/routine resume asks again.",
    "limit": _RAISE_CAP,
    None: "/routine retry tries that step again.",
}


async def run_stretch(
    progress: Progress,
    opening: Event,
    spec: RunSpec,
    stores: Stores,
    clock: AbstractAsyncContextManager[None],
) -> RunResult:
    """An expected failure is a result. A cancellation is recorded, and then passed on."""
    session, began = progress.session, time.monotonic()
    walker = Walker(progress, spec, stores)
    ending: Ending = "stopped"
    at = None
    result = RunResult(status="failed", reason=INTERNAL_ERROR)
    try:
        await session.append(RunStarted(route=spec.route, mode=spec.permissions.mode), opening)
        async with clock:
            output = await walker.walk()
        await _hand_to_chat(session, f"routine {progress.started.name}", output, spec)
        ending, result = "completed", RunResult(status="done", text=output)
    except HaltedError as halted:
        ending, at = "failed" if halted.status == "failed" else "waiting", halted.step.path
        result = RunResult(status=halted.status, reason=_explained(progress, halted.step))
    except AmosError as error:
        if not session.state.running:
            raise
        advice = f" {_RAISE_CAP}" * isinstance(error, LimitError)
        result = RunResult(status=error.status, reason=session.clean_text(f"{error}{advice}"))
    except asyncio.CancelledError:
        result = RunResult(status="cancelled", reason="Stopped. /routine resume goes on from here.")
        raise
    finally:
        if session.state.running:
            stopped = RoutineStopped(ending=ending, step=at, reason=result.reason)
            ended = RunEnded(status=result.status, reason=result.reason, seconds=time.monotonic() - began)
            await to_completion(_end(session, stopped, ended))
    return replace(result, text=session.clean_text(result.text))


async def _end(session: Session, stopped: RoutineStopped, ended: RunEnded) -> None:
    await settle(session)
    await session.append(stopped, run_ended(session, ended))
    await session.checkpoint()


async def _hand_to_chat(session: Session, name: str, output: str, spec: RunSpec) -> None:
    """So that the user can go on to talk about the result."""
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
