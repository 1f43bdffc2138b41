import json

import psutil
import pytest

from amos_tui.schema.events.tools import ToolFinished
from amos_tui.store import evidence
from amos_tui.workbench.features.user_shell import UserShell
from tests.support.driving import json_lines, logged, send, until
from tests.support.model_server import call
from tests.support.records import files_holding, typed
from tests.support.tooling import use

GATED = "echo once >> log; echo early; until [ -e go ]; do sleep 0.05; done; echo late$((40+2)); exit 57"


@pytest.fixture
async def bench(open_bench):
    return await open_bench(mode="auto")


async def receipt(bench, number):
    return (await bench.store.read(evidence.find, bench.session.id, number)).outcome.label


async def test_past_its_timeout_a_command_goes_on_once_and_can_be_waited_for(bench, server, work):
    started = await use(bench, server, "bash", command=GATED, timeout=1)
    assert started.outcome.label == "running (job 1)" and "early" in started.text
    again = await use(bench, server, "bash", command=GATED)
    assert again.outcome.completion == "not_started" and "still running as job 1" in again.text
    server.say(lambda _: (work / "go").touch() or call("job", action="wait", id=1))
    await send(bench)
    assert server.requests[-1].text.count("late42") == 1 and "failed (exit 57)" in server.requests[-1].text
    assert await receipt(bench, 1) == "failed (exit 57)" and (work / "log").read_text() == "once\n"
    assert bench.session.task.unresolved == []


async def test_how_a_job_ended_reaches_the_next_request_once_also_after_a_restart(
    bench, open_bench, server, work
):
    await use(bench, server, "bash", command=GATED, run_in_background=True)
    (work / "go").touch()
    await until(lambda: bench.session.state.unreported_jobs)
    await bench.__aexit__()
    bench = await open_bench(resume=True)
    for _ in range(2):
        await send(bench)
        assert server.requests[-1].text.count("has ended: failed (exit 57)") == 1
    await typed(bench, "/compact")
    await send(bench)
    assert "running (job 1)" not in server.requests[-1].text


async def test_a_job_that_ends_at_once_is_recorded_after_its_start(bench, server):
    await use(bench, server, "bash", command="true", run_in_background=True)
    await until(lambda: not bench.session.state.jobs)
    start, end = await logged(bench, ToolFinished)
    assert (start.starts_job, end.ends_job, await receipt(bench, 1)) == (1, 1, "done")


def test_a_job_that_is_cut_off_at_exit_is_not_done(amos, server):
    server.say(
        call("bash", command=GATED, timeout=1), call("bash", command="sleep 60", run_in_background=True)
    )
    ends = [
        line
        for line in json_lines(amos.run("--mode", "auto", "--json", "go").stdout)
        if line.get("tool") == "job"
    ]
    assert sorted((end["summary"][0], end["status"], end["completion"]) for end in ends) == [
        ("1", "cancelled", "unknown"),
        ("2", "cancelled", "settled"),
    ]


@pytest.mark.parametrize("background", [False, True])
async def test_nothing_outlives_a_kill_and_the_outcome_is_unknown(amos, open_bench, server, work, background):
    ways = ("", "setsid", "timeout 60", "env -i nohup")
    command = "".join(f"{way} /bin/sh -c 'echo $$ >> pids; exec sleep 60' & " for way in ways) + "wait"
    server.say(call("bash", command=command, run_in_background=background), call("bash", command="sleep 60"))
    with amos.start("--mode", "auto", "go") as process:
        pids = work / "pids"
        await until(
            lambda: pids.exists() and len(pids.read_text().split()) == 4 and len(server.requests) > background
        )
        children = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
        process.kill()

    def alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    await until(lambda: not any(map(alive, children)))
    bench = await open_bench(resume=True)
    assert "outcome unknown" in await receipt(bench, 1) and len(bench.session.task.unresolved) == 1


async def test_leaving_a_session_stops_its_jobs_and_says_so(bench, server):
    await use(bench, server, "bash", command="sleep 60", run_in_background=True)
    first = bench.session.info
    await typed(bench, "/new")
    await bench.switch_session(first)
    assert await receipt(bench, 1) == "cancelled (stopped when the session was left)"


async def test_a_private_commands_job_stays_hidden_from_the_model(bench, server, work):
    await bench.feature(UserShell).run("!!(until [ -e go ]; do sleep 0.05; done; echo HIDDEN) &")
    assert "no jobs" in (await use(bench, server, "job")).text
    assert "no job 1" in (await use(bench, server, "job", action="read", id=1)).text
    (work / "go").touch()
    await until(lambda: not bench.session.state.jobs)
    await send(bench)
    assert "HIDDEN" not in json.dumps(server.requests[-1].json)


async def test_a_purge_reaches_the_notice_of_a_jobs_end(bench, server, work, home):
    (work / "data").write_text("the job printed CANARY and a few more words")
    await use(bench, server, "bash", command="sleep 0.3; cat data", run_in_background=True)
    await until(lambda: not bench.session.state.jobs)
    await send(bench)
    assert "CANARY" in server.requests[-1].text
    await typed(bench, "/context evidence purge e2 --yes")
    await send(bench)
    assert "CANARY" not in server.requests[-1].text and files_holding(home, "CANARY") == []
