"""Listing and invoking the other workers in a worker's folder."""

import asyncio

from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.library import workers_in
from amos_tui.addons.workers.tools.context import WorkerToolContext, as_result, builtin, private
from amos_tui.schema.errors import BlockedError, ToolError
from amos_tui.schema.values import Json
from amos_tui.tools.outside import permission_to_run
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult

MAX_DEPTH = 3
MOST_CHARACTERS = 30_000
_CARRY_ON = "Once the user has answered, invoke this worker again. It is given the answer, and carries on."


class Task(Arguments):
    agent_id: str = ""
    agent_name: str = ""
    input: str


async def _siblings(worker_context: WorkerToolContext) -> list[Worker]:
    path = worker_context.worker.path
    return (
        [worker for worker in await asyncio.to_thread(workers_in, path.parent) if worker.path != path]
        if path
        else []
    )


@private("list_agents", "List the other workers that you can invoke.", Arguments)
async def list_agents(given: Arguments, worker_context: WorkerToolContext) -> Json:
    return {
        "agents": [
            w.definition.model_dump(include={"id", "name", "description"})
            for w in await _siblings(worker_context)
        ]
    }


@builtin("invoke_agent", "Give a task to another worker, by its id or its name, and get its answer.", Task)
async def invoke_agent(given: Task, worker_context: WorkerToolContext, context: ToolContext) -> Action:
    if worker_context.host.depth >= MAX_DEPTH:
        raise ToolError(f"Workers nest at most {MAX_DEPTH} deep.")
    found = [
        worker
        for worker in await _siblings(worker_context)
        if (
            worker.definition.id == given.agent_id
            if given.agent_id
            else worker.definition.name.casefold() == given.agent_name.casefold()
        )
    ]
    if len(found) != 1:
        raise ToolError(f"{'Several workers match' if found else 'No worker matches'}. See list_agents.")
    worker = found[0]
    worker_context.note(context, target=worker.definition.id)

    async def run() -> ToolResult:
        result = await worker_context.invoke(worker, given.input)
        if result.status == "blocked" and not result.question:
            raise BlockedError(f"{worker.title} is blocked. {result.reason}")
        receipt, facts = result.receipt, result.receipt["metadata"]
        outcome = facts["outcomeStatus"]
        worker_context.note(  # so that what it left undone shows in its caller's receipt
            context,
            providerReference=result.run_id,
            status=outcome if outcome in ("succeeded", "pending", "unknown") else "failed",
            message=f"its outcome is {outcome}",
            metadata={"log": facts["log"], "watched": not receipt["actions"]},
        )
        answer = {"runId": result.run_id, "status": receipt["status"], "outcomeStatus": outcome}
        answer |= {"output": result.text[:MOST_CHARACTERS], "truncated": len(result.text) > MOST_CHARACTERS}
        if result.question:
            worker_context.ask(result.question)
            notice = f"{worker.title} has a question."
            return as_result(answer | {"question": result.question.text, "next": _CARRY_ON}, notice=notice)
        return as_result(
            answer | ({} if result.status == "done" else {"error": result.reason or result.status})
        )

    # It changes nothing itself: each of the sibling's calls is judged on its own.
    need = permission_to_run(
        "worker", f"invoke-{worker.definition.id}", f"runs {worker.path}, and reads its answer"
    )
    return Action(summary=f"{worker.title}: {given.input}", effect="read", needs=(need,), alone=True, run=run)
