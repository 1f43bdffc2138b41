"""/jobs."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line, short_size
from amos_tui.tools.builtin.bash import masked_tail
from amos_tui.workbench.features.jobs import Shell

SHOWN_BYTES = 8000


@command("jobs", "List the background jobs", aliases="job", group="Tools")
async def list_jobs(call: Invocation) -> Result:
    jobs = call.bench.feature(Shell).jobs
    rows = [
        (job.number, job.state, short_size(job.process.received), one_line(job.process.command))
        for job in jobs.by_number.values()
    ]
    note = "/jobs read N shows one; /jobs stop N ends it." if rows else "There are no background jobs."
    return Table(title="Jobs", columns=("job", "state", "output", "command"), rows=rows, note=note)


@command("background", "Let the running shell command go on as a job", aliases="bg", group="Tools")
async def background(call: Invocation) -> Result:
    if not call.bench.feature(Shell).jobs.send_to_background():
        raise UsageError("No shell command is running.")
    return Text(text="It goes on in the background. /jobs lists what does.")


@command("jobs read", "Show the end of a job's output", "N")
async def read_job(call: Invocation) -> Result:
    process = call.bench.feature(Shell).jobs.find(call.number(call.words(1)[0])).process
    return Text(text=masked_tail(process, call.bench.session, SHOWN_BYTES) or "(no output)", syntax="text")


@command("jobs stop", "End a job and all that it started", "N", aliases="kill")
async def stop_job(call: Invocation) -> Result:
    job = call.bench.feature(Shell).jobs.find(call.number(call.words(1)[0]))
    await job.stop("stopped by the user")
    return Text(text=f"Job {job.number}: {job.state}.")
