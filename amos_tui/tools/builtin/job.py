"""The job tool: list, read, wait for and stop background commands."""

import asyncio
from typing import Literal

from pydantic import Field

from amos_tui.schema.errors import ToolError
from amos_tui.schema.outcomes import Outcome
from amos_tui.tools.builtin.bash import MAX_TIMEOUT_MS, show_output
from amos_tui.tools.shell.jobs import Job, Jobs
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, tool

_DESCRIPTION = (
    "List background jobs, read what one has printed since the last read, wait for its end, or stop it."
)


class JobArguments(Arguments):
    action: Literal["list", "read", "wait", "stop"] = "list"
    id: int = 0
    timeout: int = Field(MAX_TIMEOUT_MS, ge=0, description="Milliseconds to wait, up to 600000")


def job_tool(jobs: Jobs) -> Tool:
    @tool("job", _DESCRIPTION, JobArguments, deferred="read, wait for or stop a background command")
    async def job(arguments: JobArguments, context: ToolContext) -> Action:
        action = arguments.action

        async def listing() -> ToolResult:
            known = (job for job in jobs.by_number.values() if not job.private)
            lines = [f"{job.number}: {job.state}: {job.process.command}" for job in known]
            return ToolResult(content="\n".join(lines) or "There are no jobs.")

        if action == "list":
            return Action(summary=action, effect="read", run=listing)
        if arguments.id not in jobs.by_number and 0 < arguments.id <= context.session.state.last_job:
            raise ToolError(
                f"Job {arguments.id} ended earlier. evidence_list shows its record, with its output."
            )
        found = jobs.find(arguments.id, for_model=True)

        async def run() -> ToolResult:
            if action == "stop":
                await found.stop("stopped by the model")
            elif action == "wait":
                await show_output(found.process, min(arguments.timeout, MAX_TIMEOUT_MS) / 1000, context)
            return await _report(found)

        # Stopping needs no approval: it ends only what this session started.
        effect: Literal["read", "write"] = "write" if action == "stop" else "read"
        return Action(summary=f"{action} {found.number}", effect=effect, run=run, alone=True)

    return job


async def _report(job: Job) -> ToolResult:
    outcome = Outcome(detail=job.state)
    if job.process.active or not (end := await asyncio.shield(job.recording)):
        return ToolResult(
            content=f"Job {job.number}: {job.state}\n".encode() + job.take_unread(), outcome=outcome
        )
    text = f"Job {job.number} has ended: {end.outcome.label}."
    if end.outcome.status == "cancelled":
        text += " It may have done part of its work."
    if unreported := job.session.state.unreported_jobs.get(job.number):
        text += f"\n{unreported.text}"
    else:
        text += f" Its last output is in e{end.evidence}."
    return ToolResult(content=text, outcome=outcome, recorded=False, reports_job=job.number)
