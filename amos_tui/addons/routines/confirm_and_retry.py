"""The user's confirmation, retry or skip in a stopped routine.

It is checked at once, and recorded when the routine resumes.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from amos_tui.addons.routines import flows
from amos_tui.addons.routines.progress import Progress
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.routines import StepMoved
from amos_tui.schema.tasks import Verdict
from amos_tui.tasks import edits

Record = Callable[[], Awaitable[None]]


def confirmation(progress: Progress, proof: str, output: str | None) -> Record:
    """Check that the routine waits for something that the user can confirm.

    Returns the function that records the confirmation.
    """
    step = _stopped_at(progress)
    if not step or step.awaits not in ("verdict", "condition", "outcome"):
        raise UsageError(f"The routine is {progress.state}, with nothing to confirm. See /routine inspect.")
    lost_output = step.awaits == "outcome" and bool(step.call)
    if output is not None and not lost_output:
        raise UsageError("--output is only for a tool step whose outcome is unknown.")
    if lost_output and output is None and step.path.rpartition(".")[2] in progress.plan.used_outputs:
        raise UsageError(
            f"The output of {step.path} is lost, and the routine uses it. "
            "Give it with /routine confirm --output TEXT PROOF."
        )

    async def record() -> None:
        await _resolve(progress, step, "completed", proof or "The user says so.")
        detail = "confirmed by the user" + (f": {proof}" if proof else "")
        if lost_output:
            masked = progress.session.secrets.mask_quoted(output or "")
            await progress.move_with_output(
                step.path, masked, status="pending", confirmed=True, detail=detail
            )
        elif step.awaits != "outcome":
            verdict = "verified" if step.awaits == "verdict" else None
            await progress.move(step.path, status="completed", confirmed=True, verdict=verdict, detail=detail)

    return record


def permission_to_retry(progress: Progress) -> Record:
    """Check that a step failed, or has an unknown outcome, so that it may run again.

    Returns the function that records the retry.
    """
    step = _stopped_at(progress)
    if not step or not (progress.state == "failed" or step.doubts):
        raise UsageError(f"The routine is {progress.state}, with nothing to retry. See /routine inspect.")

    async def record() -> None:
        await _resolve(progress, step, "failed", "It did not take effect, and may run again.")
        failed = [other for steps in progress.unsettled.values() for other in steps.values()]
        if flows.none_succeeded(progress, step.path):  # that is why the flow failed
            failed += [other for path, other in progress.steps.items() if path.startswith(f"{step.path}[")]
            for mark in list(progress.skipped[step.path].values()):
                await progress.move(mark.path, status="pending")
        failed = [
            other
            for other in failed
            if other.status == "failed" and not flows.is_skipped(progress, other.path)
        ]
        for again in failed if progress.state == "failed" else [step]:
            receipt = progress.receipts.get(again.call)
            call = again.call if receipt and receipt.outcome.ok else ""  # what failed came after the call
            retries = again.retries + (again.path == step.path)
            await progress.move(again.path, status="pending", call=call, failures=0, retries=retries)

    return record


def permission_to_skip(progress: Progress, *, later_ones_too: bool) -> Record:
    """Check that the routine stopped at an item of a map or fold. Returns the function that records the skip."""
    step = _stopped_at(progress)
    if not step or not (item := flows.item_at(progress, step.path)):
        raise UsageError("The routine has not stopped at an item of a map or fold, so there is none to skip.")

    async def record() -> None:
        value = (await flows.read_items(progress, item.flow))[item.index]
        await flows.skip(progress, item, value, step, by_user=True)
        if later_ones_too:
            await progress.move(f"{item.flow.rpartition('.')[2]}:skip", status="completed")

    return record


def _stopped_at(progress: Progress) -> StepMoved | None:
    stopped = progress.stopped
    return progress.step(stopped.step) if stopped and stopped.step is not None else None


async def _resolve(progress: Progress, step: StepMoved, verdict: Verdict, proof: str) -> None:
    """Resolve the step's actions of unknown outcome in the task state, where they also wait for the user."""
    for action in progress.session.task.unresolved:
        if action.id in step.doubts:
            edit = partial(edits.confirm, action_id=action.id, verdict=verdict, proof=proof)
            await progress.session.edit_task(edit, f"confirmed {action.id} as {verdict}")
