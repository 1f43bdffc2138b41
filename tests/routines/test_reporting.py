"""What a routine prints, and which models do its side jobs."""

import pytest

from amos_tui.commands.registry import execute
from tests.support.driving import json_lines
from tests.support.model_server import Say, call
from tests.support.screens import running

TWO_TASKS = 'tasks = [{name = "a", prompt = "A"}, {name = "b", prompt = "B"}]\n'


def test_headless_output_shows_what_each_tasks_model_runs_and_counts_its_spend_once(amos, server, work):
    (work / "r.toml").write_text(TWO_TASKS)
    server.say(call("bash", command="echo hi"))
    done = amos.run("--json", "/routine run r.toml")
    lines = json_lines(done.stdout)
    of_a = [line["type"] for line in lines if line.get("step") == "a"]
    assert of_a == ["request", "tool_started", "tool_finished", "request", "message"]
    assert "a: ✓ e1 bash echo hi: done" in done.stderr
    assert lines[-1]["usage"]["calls"] == sum(line["type"] == "usage" for line in lines) == 3


def test_headless_output_lists_what_was_skipped(amos, work):
    (work / "r.toml").write_text(
        """tasks = [{name = "each", map = {over = ["r.toml", "gone"], on_failure = "skip"}, tasks = [
            {name = "do", tool = "bash", args.command = "ls {{map.item}}"}]}]"""
    )
    done = amos.run("/routine run r.toml")
    assert (done.returncode, done.stdout) == (0, '["r.toml"]\n')
    assert "Skipped 1 item:\n  each[1] “gone”: do failed" in done.stderr


async def test_the_screen_offers_to_skip_and_shows_what_was_skipped(launch, work):
    (work / "r.toml").write_text(
        """tasks = [{name = "each", map.over = ["r.toml", "gone"], tasks = [
            {name = "do", tool = "read_file", args.file_path = "{{map.item}}"}]}]"""
    )
    async with running(launch(interactive=True)) as screen:
        await screen.enter("/routine run r.toml")
        await screen.see("goes on without")
        await screen.idle()
        await screen.enter("/routine skip")
        await screen.see("Skipped 1 item")
        await screen.see("2 items, 1 skipped")


def test_a_step_that_nobody_can_approve_says_how_to_allow_it(amos, work):
    (work / "r.toml").write_text('tasks = [{name = "a", tool = "bash", args.command = "touch a"}]')
    done = amos.run("/routine run r.toml")
    assert done.returncode == 3 and "--mode edit" in done.stderr and "The user is told" not in done.stderr


async def test_a_cap_gets_one_piece_of_advice_which_works_even_against_a_setting(open_service, home):
    (home / "config.toml").write_text("[limits.run]\ncalls = 1\n")
    reason = (await (await open_service()).run(TWO_TASKS)).reason
    assert reason.count("/") == 1 and "/routine resume calls=AMOUNT" in reason
    assert (await (await open_service())("resume calls=2")).status == "done"


@pytest.mark.parametrize("reply", [Say("Cut", finish="length"), call("glob", pattern="*")])
async def test_a_task_at_a_limit_is_not_given_a_chats_advice(service, server, reply):
    server.otherwise = reply
    result = await service.run(TWO_TASKS)
    assert result.status == "limit" and "Say " not in result.reason and "/routine resume" in result.reason


async def test_the_helpers_extract_and_review_when_they_are_set(open_service, server, home):
    (home / "config.toml").write_text(f'[connectors.side]\nbase_url = "{server.url}"\nmodels = ["x", "v"]\n')
    service = await open_service()
    await execute(service.bench, "/helpers set extractor side x")
    await execute(service.bench, "/helpers set verifier side v")
    server.say("Only Ann", '{"items": ["Ann"]}', "Hi Ann", '{"score": 90, "lacking": ""}')
    result = await service.run(
        """tasks = [{name = "who", prompt = "Who?"}, {name = "each", map.over = "result.who", tasks = [
            {name = "greet", prompt = "Greet {{map.item}}", criteria = ["It is kind"]}]}]"""
    )
    main, *others = (request.json["model"] for request in server.requests)
    assert result.text == '["Hi Ann"]' and others == ["x", main, "v"]
