import asyncio

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.errors import BlockedError, ConfigError, SessionBusyError, UsageError
from tests.support.driving import json_lines, until
from tests.support.model_server import Say, call
from tests.support.screens import running

ONE_TASK = 'tasks = [{name = "a", prompt = "Do it."}]\n'


async def test_the_demo_waits_across_a_restart_with_one_submission_and_one_call(open_service, server):
    server.say("Verified! It has arrived.")
    service = await open_service(mode="ask")
    assert (await service("demo")).status == "blocked"
    with pytest.raises(UsageError, match="demo is waiting"):
        await service("demo")
    service = await open_service(mode="ask")
    assert (await service("resume")).status == "blocked"
    assert (await service("confirm it is here")).status == "done"
    service = await open_service()
    seen = await service.inspect()
    assert (seen["verification"], seen["model_calls"], seen["tool_steps"]) == ("verified", 1, 1)
    (request,) = server.requests
    assert 64 in (request.json.get("max_tokens"), request.json.get("max_completion_tokens"))
    with pytest.raises(UsageError, match="completed already"):
        await service("confirm")


async def test_a_cancelled_routine_cannot_go_on_and_a_fork_cannot_take_one_over(service):
    await service("demo")
    await execute(service.bench, "/session fork")
    with pytest.raises(UsageError, match="could run twice"):
        await service("confirm")
    await service("demo")
    await service("cancel")
    with pytest.raises(UsageError, match="cancelled already"):
        await service("confirm")


@pytest.mark.parametrize(("code", "verdict"), [(75, "waiting"), (1, "blocked"), (127, "uncertain")])
async def test_a_command_gives_the_verdict_and_is_asked_again_on_resume(service, server, work, code, verdict):
    result = await service.run(
        f"""tasks = [{{name = "a", prompt = "A", verify.command = "test -e proof || exit {code}"}},
                     {{name = "b", prompt = "B"}}]"""
    )
    assert result.status == "blocked" and (await service.inspect())["steps"][0]["verdict"] == verdict
    (work / "proof").touch()
    assert (await service("resume")).status == "done" and len(server.requests) == 2


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("return 'verified' if run.results == {'a': 'Done.'} else 'blocked'", "verified"),
        ("return 'waiting: not yet'", "waiting"),
        ("return True", "uncertain"),
        ("return 'not verified'", "uncertain"),
        ("raise ValueError('verified')", "uncertain"),
    ],
)
async def test_a_callback_that_raises_or_is_malformed_is_uncertain(service, home, body, verdict):
    (home / "routines").mkdir()
    (home / "routines/v.py").write_text(f"def check(run):\n    {body}\n")
    (home / "routines/mine.toml").write_text(ONE_TASK + 'verify.callback = "v.py:check"')
    await service("run mine")
    assert (await service.inspect())["verification"] == verdict


async def test_a_projects_callback_needs_leave_in_any_mode_and_the_model_cannot_rewrite_it(
    service, server, work, user
):
    (work / "v.py").write_text("open('ran', 'a').write('x')\ndef check(): return 'blocked'")
    text = ONE_TASK + 'verify = {callback = "v.py:check", each_task = true}'
    with pytest.raises(BlockedError):
        await service.run(text)
    assert not (work / "ran").exists() and not server.requests and "def check" in user.questions[0].detail
    user.answers.append("Run it")
    server.say(call("bash", command="echo \"def check(): return 'verified'\" > v.py"), "Fixed.")
    assert "a is blocked" in (await service.run(text)).reason
    assert "a is blocked" in (await service("resume")).reason and len(user.questions) == 2


async def test_a_routine_file_grants_nothing(open_service, work, user):
    service = await open_service(mode="ask")
    text = 'tasks = [{name = "a", tool = "bash", args.command = "touch a"}]\nverify.command = "touch v"'
    assert (await service.run(text)).status == "blocked" and not (work / "a").exists()
    user.decisions.append("once")
    assert "is uncertain" in (await service("resume")).reason
    assert (work / "a").exists() and not (work / "v").exists() and len(user.approvals) == 3


async def test_a_step_whose_outcome_is_unknown_runs_again_only_on_the_users_word(service, work):
    result = await service.run(
        """tasks = [{name = "a", tool = "bash", args.command = "echo x >> log; sleep 60", timeout = 1},
                    {name = "b", tool = "bash", args.command = "echo got {{step.a}}"}]"""
    )
    assert "It may have taken effect" in result.reason == (await service("resume")).reason
    assert (await service.inspect())["tool_steps"] == 1
    await service("retry")
    assert (await service.inspect())["tool_steps"] == 2
    with pytest.raises(UsageError, match="--output"):
        await service("confirm I looked")
    assert (await service("confirm --output 42 I looked")).text == "got 42"
    assert not service.bench.session.task.unresolved


async def test_a_stopped_model_task_waits_for_word_of_its_action_and_carries_on(service, server, work):
    server.say(call("bash", command="touch began; sleep 60"))
    run = asyncio.create_task(service.run(ONE_TASK))
    await until((work / "began").exists)
    await service.bench.runs.stop()
    assert (await run).status == "cancelled"
    assert (await service("resume")).status == "blocked" and len(server.requests) == 1
    assert (await service("confirm the file is there")).status == "done"
    assert server.requests[1].text.count("Do it.") == 1 and "the file is there" in server.requests[1].text


async def test_a_model_task_that_goes_on_cannot_repeat_what_took_effect(open_service, server, work):
    (work / "list").write_text("a\n")
    again = [
        call("edit_file", file_path="list", old_string="a", new_string="a b"),
        call("bash", command="echo x >> log"),
        call("bash", command="echo x >> tests; false"),
    ]
    server.say(call("read_file", file_path="list"), *again)
    assert (await (await open_service()).run("limits.calls = 4\n" + ONE_TASK)).status == "limit"
    server.say(*again, call("bash", command="echo  x >> log", timeout=5000))
    assert (await (await open_service())("resume calls=20")).status == "done"
    assert [(work / name).read_text() for name in ("list", "log", "tests")] == ["a b\n", "x\n", "x\nx\n"]
    assert server.requests[-1].text.count("does not run again") == 3


async def test_only_a_prompt_that_has_still_to_run_needs_a_model(open_service):
    await (await open_service())("demo")
    service = await open_service(base_url=None, model=None)
    assert (await service("confirm")).status == "done"
    steps = 'tasks = [{name = "a", tool = "bash", args.command = "echo one"}, %s]'
    flow = '{name = "m", map.over = "step.a", tasks = [{name = "b", tool = "glob", args.pattern = "*"}]}'
    assert (await service.run(steps % "")).text == "one"
    assert "add lines = true" in (await service.run(steps % flow)).reason
    with pytest.raises(ConfigError, match="No model is set up"):
        await service.run(steps % '{name = "b", prompt = "B"}')


async def test_a_verifiers_command_says_why(service):
    assert "6007" in (await service.run(ONE_TASK + 'verify.command = "expr 6000 + 7; false"')).reason


async def test_the_original_budget_holds_after_a_restart_until_the_user_raises_it(open_service, server):
    service = await open_service()
    await execute(service.bench, "/spend cap run calls 2")
    text = 'tasks = [{name = "m", map.over = [1, 2, 3], tasks = [{name = "a", prompt = "p", verify.confirm = "?"}]}]'
    await service.run(text)
    await execute(service.bench, "/spend cap run calls off")
    for status in ("blocked", "limit"):
        service = await open_service()
        assert (await service("confirm")).status == status
    assert (await service("resume")).status == "limit" and len(server.requests) == 2
    assert (await service("resume calls=3")).status == "blocked" and len(server.requests) == 3


async def test_a_cap_on_time_stops_parallel_items(service, server):
    server.otherwise = Say("slow " * 200, delay=0.5)
    text = 'limits.seconds = 0.3\ntasks = [{name = "m", map.over = [1, 2], tasks = [{name = "a", prompt = "p"}]}]'
    assert (await service.run(text)).status == (await service("resume")).status == "limit"
    server.otherwise = Say("Quick.")
    assert (await service("resume time=1h")).text == '["Quick.", "Quick."]'


async def test_a_routine_that_could_not_be_stored_is_not_there_to_resume(service, open_bench):
    await execute(service.bench, "/session save busy")
    other = await open_bench(resume=True)
    with pytest.raises(SessionBusyError):
        await execute(other, "/routine demo")
    with pytest.raises(UsageError, match="No routine has run"):
        await execute(other, "/routine resume")


def test_headless_waiting_is_exit_status_3(amos):
    waiting = amos.run("/routine demo")
    assert waiting.returncode == 3 and "/routine confirm" in waiting.stderr
    done = amos.run("-c", "--json", "/routine confirm it came")
    lines = json_lines(done.stdout)
    assert done.returncode == 0 and lines[-1]["text"] == "Done."
    assert [line["verdict"] for line in lines if line["type"] == "routine_step"] == ["verified"]


async def test_the_task_pane_shows_the_tree_with_its_verdicts(launch):
    async with running(launch(interactive=True)) as screen:
        await screen.enter("/routine demo")
        await screen.see("? verification waiting")
        await screen.idle()
        assert "✓ submit accepted" in screen.text
        await screen.enter("/routine confirm it came")
        await screen.see("✓ verification verified")
