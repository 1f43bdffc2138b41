"""The shell tools and their background jobs."""

from collections.abc import Iterable
from functools import cache, cached_property

from amos_tui.agent.jobs import record_end
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.tools.builtin.bash import bash_tool
from amos_tui.tools.builtin.job import job_tool
from amos_tui.tools.shell.confining import Confiner
from amos_tui.tools.shell.jobs import Jobs
from amos_tui.tools.tool import Tool
from amos_tui.workbench.feature import Feature


@cache
def _tools(jobs: Jobs, timeout_ms: int, confiner: Confiner) -> tuple[Tool, Tool]:
    return bash_tool(jobs, timeout_ms, confiner), job_tool(jobs)


class Shell(Feature):
    """Offers the `bash` and `job` tools, and stops a session's jobs when it closes."""

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(record_end)

    def tools(self) -> Iterable[Tool]:
        return _tools(
            self.jobs, self.bench.settings.get(ToolSettings).command_timeout_ms, self.bench.confiner
        )

    async def session_closing(self) -> None:
        await self.jobs.end_those_of(self.bench.session, "stopped when the session was left")

    async def close(self) -> None:
        await self.jobs.end_those_of(self.bench.session, "stopped when AMOS ended")
