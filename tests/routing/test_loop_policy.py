import pytest

from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_data
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.events.tools import ToolFinished
from tests.support.driving import logged, send
from tests.support.model_server import Say, call

AS_TEXT = '{"name": "read_file", "arguments": {"file_path": "a.txt"}}'


@pytest.fixture
async def bench(open_bench, work):
    (work / "a.txt").write_text("alpha\n")
    (work / "b.txt").write_text("beta\n")
    return await open_bench(mode="auto")


async def loop(bench):
    found = as_data(await execute(bench, "/context loop"))
    return found["phase"], found["reason"]


async def test_the_same_read_is_noticed_then_refused_and_control_returns(bench, server):
    server.otherwise = call("read_file", file_path="a.txt")
    result = await send(bench)
    assert result.status == "limit" and "No progress: read_file a.txt" in result.reason
    assert "No progress" in server.requests[3].text and "No progress" not in server.requests[2].text
    assert [finished.outcome.mark for finished in await logged(bench, ToolFinished)] == list("✓✓✓⊘⊘")
    assert await loop(bench) == ("stopped", "repeated_results")
    server.say(call("read_file", file_path="a.txt"), "Done.")
    assert (await send(bench)).status == "done"
    assert await loop(bench) == ("complete", "answer_returned")


async def test_going_back_and_forth_is_no_progress(bench, server):
    server.say(*[call("read_file", file_path="a.txt"), call("read_file", file_path="b.txt")] * 10)
    assert (await send(bench)).status == "limit"
    assert len(server.requests) < 10


async def test_broken_calls_are_counted_and_stop_after_three(bench, server):
    server.say(Say(calls=[("read_file", '{"file_path": ')]), AS_TEXT, call("read_file", nonsense=1))
    result = await send(bench)
    assert (result.status, len(server.requests)) == ("limit", 3)
    assert "retry 1 of 2" in server.requests[1].text and "written as text" in server.requests[2].text
    assert not any(finished.outcome.ok for finished in await logged(bench, ToolFinished))


async def test_failures_in_a_row_get_feedback_and_then_a_stop(bench, server):
    server.say(*(call("read_file", file_path=f"missing{n}") for n in range(9)))
    assert (await send(bench)).status == "limit"
    assert len(server.requests) == 5 and await loop(bench) == ("stopped", "tool_failures")


async def test_a_sub_run_has_guards_of_its_own(bench, server):
    read = call("read_file", file_path="a.txt")
    server.say(read, read, call("delegate", task="Read it."), *[read] * 5, "Done.")
    assert (await send(bench)).status == "done"
    assert "Stopped after 2 of 2" in server.requests[-1].text


NORMAL_WORK = {
    "tests after each edit": [
        step
        for n in range(4)
        for step in (
            call("write_file", file_path=f"{n}.py", content="x"),
            call("bash", command="echo no; exit 1"),
        )
    ],
    "commands that exit non-zero": [call("bash", command=f"exit {n}") for n in range(1, 7)],
    "polling with sleep": [call("bash", command="sleep 0; echo waiting")] * 6,
    "sleeping between looks": [call("bash", command="sleep 0"), call("read_file", file_path="a.txt")] * 4,
    "polling a job": [call("bash", command="true", run_in_background=True), *[call("job", id=1)] * 6],
    "guesses side by side": [Say(calls=[("read_file", {"file_path": f"missing{n}"}) for n in range(5)])],
    "coming back to a file": [
        step
        for n in range(4)
        for step in (call("read_file", file_path="a.txt"), call("glob", pattern=f"*.{n}"))
    ],
}


@pytest.mark.parametrize("name", NORMAL_WORK)
async def test_normal_work_trips_no_guard(bench, server, name):
    server.say(*NORMAL_WORK[name])
    assert (await send(bench)).status == "done"
    assert "(retry" not in server.requests[-1].text


async def test_one_denial_trips_no_guard_and_progress_earns_recoveries_back(open_bench, server):
    bench = await open_bench()
    server.say(call("bash", command="touch x"))
    server.say(*(step for n in range(4) for step in (call("glob", oops=1), call("glob", pattern=f"*.{n}"))))
    assert (await send(bench)).status == "done"
    assert "(retry" not in server.requests[1].text


async def test_the_guards_can_be_switched_off(bench, server):
    bench.settings.save({"loop.guards": False})
    server.say(*[call("read_file", file_path="a.txt")] * 7, AS_TEXT)
    assert (await send(bench)).status == "done"


async def test_a_failed_check_sends_the_model_back_and_only_a_pass_verifies(bench, server):
    bench.settings.save({"loop.check": "cat report.md"})
    server.say("All done.", call("write_file", file_path="report.md", content="x"), "Now it is.")
    assert (await send(bench)).status == "done"
    assert "No such file" in server.requests[1].text
    assert await loop(bench) == ("complete", "completed")
    bench.set_mode("plan")
    await send(bench)
    assert await loop(bench) == ("complete", "answer_returned")


async def test_work_between_failed_checks_earns_no_more_tries(bench, server):
    bench.settings.save({"loop.check": "false"})
    server.say(*(step for n in range(9) for step in (call("glob", pattern=f"*.{n}"), "Done.")))
    assert (await send(bench)).status == "failed"
    assert len(server.requests) == 6 and await loop(bench) == ("stopped", "predicate_unmet")


@pytest.mark.parametrize(
    ("settings", "source", "cause"),
    [
        ({"loop.check": "no-such-program"}, "", "cannot run"),
        ({"loop.check": "sleep 60", "loop.check_timeout_ms": 1}, "", "took over"),
        ({}, "def is_complete(run):\n    return 1 / 0", "line 2: ZeroDivisionError"),
        ({}, "def is_complete(run):\n    raise SystemExit(0)", "SystemExit"),
        ({}, "def is_complete(run):\n    return 1", "gave int"),
        (
            {"loop.callback_timeout_ms": 1},
            "import time\ndef is_complete(run):\n    time.sleep(60)",
            "took over",
        ),
    ],
)
async def test_a_broken_check_fails_the_run_without_blaming_the_model(
    bench, server, home, settings, source, cause
):
    (home / "checks.py").write_text(source)
    bench.settings.save(settings | {"loop.callbacks": "checks.py" if source else None})
    result = await send(bench)
    assert result.status == "failed" and cause in result.reason
    assert len(server.requests) == 1 and await loop(bench) == ("stopped", "checker_error")


async def test_callbacks_judge_the_answer_and_the_progress(bench, server, home):
    (home / "checks.py").write_text(
        "async def is_complete(run):\n    return '42' in run.answer or 'Give the number'\n"
        "def progress(run):\n    return sorted(run.workspace.iterdir())\n"
    )
    bench.settings.save({"loop.callbacks": "checks.py"})
    server.say("Some.", "42")
    assert (await send(bench)).status == "done" and "Give the number" in server.requests[1].text
    server.say(*(call("glob", pattern=f"*.{n}") for n in range(9)))
    assert (await send(bench)).status == "limit"
    assert await loop(bench) == ("stopped", "no_progress")


async def test_callbacks_never_come_from_the_workspace_and_are_checked_before_any_call(bench, server, work):
    (work / "checks.py").write_text("def is_complete(run):\n    return True")
    bench.settings.save({"loop.callbacks": "checks.py"})
    with pytest.raises(ConfigError, match="Cannot read"):
        await send(bench)
    assert not server.requests


async def test_a_trusted_projects_callback_runs_only_as_it_was_approved(open_bench, server, work):
    (work / ".amos").mkdir()
    (work / ".amos/config.toml").write_text('[loop]\ncallbacks = "checks.py"\nmax_recovery_attempts = 0')
    (work / "checks.py").write_text("def is_complete(run):\n    return 'Not yet'")
    bench = await open_bench(trust=True)
    assert "Not yet" in (await send(bench)).reason
    (work / "checks.py").write_text("def is_complete(run):\n    return True")
    with pytest.raises(UsageError, match="not trusted it as it is now"):
        await send(bench)


async def test_an_answer_right_after_an_edit_that_did_not_fit_gets_one_reminder(bench, server):
    miss = call("edit_file", file_path="a.txt", old_string="not there", new_string="x")
    server.say(miss, "Fixed.", miss, "It cannot be done.")
    assert (await send(bench)).text == "It cannot be done."
    assert server.requests[-1].text.count("Your edit was not made") == 1
