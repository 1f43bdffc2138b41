"""`amos agent check` and `amos agent run`."""

from shlex import quote

from msgspec.structs import replace

from amos_tui.addons.workers.blockers import unattended
from amos_tui.addons.workers.commands.running import checked
from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.scheduling.jobs import trigger_numbered
from amos_tui.agent.spec import RunResult
from amos_tui.commands.results import Result
from amos_tui.headless import exit_status
from amos_tui.headless.launch import run_headless
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.launch import Launch
from amos_tui.workbench.bench import Workbench


def check(launch: Launch, run_inputs: WorkerInputs, as_json: bool) -> int:
    """Print a worker's description and gaps. Exits as failed if a gap would stop a run that nobody watches."""
    ready = True

    async def work(bench: Workbench) -> Result:
        nonlocal ready
        feature = bench.feature(Workers)
        plan = await feature.plan(await feature.find(launch.worker), run_inputs)
        plan.gaps = unattended(plan, bench.permissions.mode)
        ready = plan.ready
        return await checked(bench, plan)

    return run_headless(replace(launch, own_agent=True), work, as_json) or exit_status.for_status(
        "done" if ready else "failed"
    )


def run(launch: Launch, given: WorkerInputs, trigger: int | None, as_json: bool) -> int:
    async def work(bench: Workbench) -> RunResult:
        feature = bench.feature(Workers)
        worker = await feature.find(launch.worker)
        prompt = "" if trigger is None else trigger_numbered(worker, trigger).prompt
        run_inputs = replace(given, input=given.input or prompt)
        if feature.worker_state and feature.worker_state.started.worker == worker.key:
            result = await feature.answer(run_inputs)
        elif bench.session.state.turn:  # starting afresh could repeat what a paused run has done
            raise UsageError(
                f"Session {bench.session.id} is not this worker's. Give its own with --session ID."
            )
        else:
            result = await feature.run(worker, run_inputs)
        if feature.worker_state and feature.worker_state.question:
            again = f"amos agent run {quote(launch.worker)} --session {bench.session.id} --input ANSWER"
            return replace(result, reason=f"{result.reason}\nAnswer with: {again}")
        return result

    return run_headless(replace(launch, own_agent=True), work, as_json)
