"""`amos agent schedule`: printing, installing and removing the cron lines or systemd timers of a worker."""

import asyncio
import shutil
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec.structs import replace

from amos_tui.addons.workers.blockers import unattended
from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.gaps import Gap, NotReadyError
from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.scheduling import cron, systemd
from amos_tui.addons.workers.scheduling.jobs import Job, jobs_of, prefix_of
from amos_tui.addons.workers.tools.web import SEARCHES
from amos_tui.commands.results import Result, Text
from amos_tui.headless.launch import run_headless
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Announcement
from amos_tui.schema.values import Value
from amos_tui.tools.web.tools import SERVICES
from amos_tui.workbench.bench import Workbench


class Request(Value):
    """What `amos agent schedule` is asked to do."""

    do: Literal["print", "install", "remove"]
    scheduler: Literal["cron", "systemd"] | None  # None: cron, if it will do
    trigger: int | None
    options: Sequence[str]  # for each run, as they were typed
    variables: Collection[str]  # those that its --env-file sets


def schedule(launch: Launch, request: Request, run_inputs: WorkerInputs, as_json: bool) -> int:
    async def work(bench: Workbench) -> Result:
        feature, folder = bench.feature(Workers), bench.workspace.root
        worker = await feature.find(launch.worker)
        prefix = prefix_of(worker, folder)
        if request.do == "remove":
            removed = [await asyncio.to_thread(each.remove, prefix) for each in (cron, systemd)]
            return Text(
                text=f"{worker.title} is {'no longer' if any(removed) else 'not'} scheduled in this folder."
            )
        jobs = jobs_of(worker, folder, request.options, request.trigger)
        name = request.scheduler or _usual_scheduler(jobs, installing=request.do == "install")
        scheduler, other = (cron, systemd) if name == "cron" else (systemd, cron)
        text = scheduler.render(jobs)
        plan = await feature.plan(worker, run_inputs)
        gaps = [gap for gap in unattended(plan, bench.permissions.mode) if gap.code != "trigger_off"]
        gaps += _unset_variables(bench, plan, request.variables)
        if request.do == "install" and any(gap.severity == "error" for gap in gaps):
            raise NotReadyError(worker.title, gaps)
        for gap in gaps:
            bench.channel.publish(Announcement(text=gap.line_with_flag, level="warning"))
        said = "Nothing is installed. Add --install to do that."
        if request.do == "install":
            await asyncio.to_thread(scheduler.install, prefix, jobs)
            await asyncio.to_thread(other.remove, prefix)  # or it would run twice
            said = f"Installed, and --remove undoes it. {scheduler.AFTERWARDS}"
        bench.channel.publish(Announcement(text=said))
        return Text(
            text=text.rstrip(), data={"scheduler": name, "installed": request.do == "install", "text": text}
        )

    return run_headless(replace(launch, own_agent=True, resume=False, session=None, pins=()), work, as_json)


def _usual_scheduler(jobs: Sequence[Job], installing: bool) -> str:
    """Cron, unless a schedule is in another time zone, which only systemd can follow, or there is no cron."""
    lacks_cron = installing and not shutil.which("crontab")
    return "systemd" if lacks_cron or not all(job.timetable.is_local for job in jobs) else "cron"


def _unset_variables(bench: Workbench, plan: Plan, given: Collection[str]) -> list[Gap]:
    """A gap for the keys that come from this shell, which a scheduler does not have. They are never written out."""
    usable = [wire for wire in plan.tools if not wire.gap]
    needed = [variable for wire in usable for variable in wire.variables]
    if plan.route and (key := bench.connectors.key_source(plan.route.target.connector)).kind == "variable":
        needed.insert(0, key.detail)
    search = SERVICES["web_search"]
    if any(wire.name in SEARCHES for wire in usable) and search.name not in bench.connectors.stored_keys():
        needed.append(search.variable)
    unset = ", ".join(name for name in dict.fromkeys(needed) if name not in given)
    message = f"It needs {unset}, and a scheduled run does not get this shell's variables."
    flag = "Put NAME=VALUE lines in a file that only you can read, and give --env-file PATH."
    return [Gap(code="credential_missing", message=message, flag=flag)] * bool(unset)
