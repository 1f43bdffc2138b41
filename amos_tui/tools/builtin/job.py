"""The job tool: list, read and stop background commands."""

from typing import Literal

from amos_tui.schema.outcomes import Outcome
from amos_tui.tools.shell.jobs import Jobs
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, tool


class Job(Arguments):
    action: Literal["list", "read", "stop"] = "list"
    id: int = 0


def job_tool(jobs: Jobs) -> Tool:
    @tool(
        "job",
        "List background jobs, read what one has printed since the last read, or stop one.",
        Job,
        deferred=True,
    )
    async def job(arguments: Job, context: ToolContext) -> Action:
        number = arguments.id

        async def run() -> ToolResult:
            if arguments.action == "list":
                lines = [f"{n}: {jobs.state(n)}: {process.command}" for n, process in jobs.processes.items()]
                return ToolResult(content="\n".join(lines) or "There are no jobs.")
            if arguments.action == "stop":
                await jobs.find(number).stop()
            state = jobs.state(number)
            return ToolResult(
                content=f"Job {number}: {state}\n".encode() + jobs.unread(number),
                outcome=Outcome(detail=state),
            )

        summary = arguments.action + (f" {number}" if arguments.action != "list" else "")
        stops = arguments.action == "stop"  # needs no approval: it ends only what the model started
        return Action(summary=summary, effect="write" if stops else "read", run=run)

    return job
