import json
import re
import subprocess
import threading

import pytest

from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.workbench.features.memory import Memory
from tests.support.driving import send
from tests.support.model_server import Say, call


def asked(request):
    return next(m["content"] for m in reversed(request.messages) if m["role"] == "user")


async def test_steps_pass_their_outputs_on_and_the_chat_gets_the_result(service, server, work):
    server.say("a draft", "the end")
    result = await service.run(
        """
        params.who.default = "nobody"
        before = [{name = "hello", tool = "bash", args.command = "echo hello {{param.who}}"}]
        tasks = [{name = "last", prompt = "Finish.", needs = ["first"], tools = []},
                 {name = "first", prompt = "Answer {{step.hello}}."}]
        after = [{name = "save", tool = "write_file", args = {file_path = "out", content = "{{result.last}}"}}]
        """,
        "'who=$(touch x); y'",
    )
    assert (result.status, result.text, (work / "out").read_text()) == ("done", "the end", "the end")
    first, last = server.requests
    assert "Answer hello $(touch x); y." in first.text and not (work / "x").exists()
    assert "a draft" in last.text and "Answer hello" not in last.text and not last.tool_names
    await send(service.bench, "And?")
    assert "the end" in server.requests[-1].text


async def test_parallel_items_keep_to_the_limit_and_see_only_their_own_loop_keys(service, server):
    together = threading.Barrier(3, timeout=60)

    def model(request):
        if request.messages[-1]["role"] != "tool":
            together.wait()
            return call("store_get", store="whiteboard", key="__map_item")
        return " ".join(re.findall(r"item\d", request.text))

    server.otherwise = model
    items = [f"item{n}" for n in range(6)]
    result = await service.run(
        f"""[[tasks]]
        name = "each"
        map = {{over = {items}, parallel = 3}}
        result_key = "all"
        tasks = [{{name = "look", prompt = "Look."}}]"""
    )
    assert json.loads(result.text) == [f"{item} {item}" for item in items]
    assert [entry.key for entry in service.bench.feature(Memory).entries("whiteboard")] == ["all"]
    assert sum(request.messages[-1]["role"] != "tool" for request in server.requests[:4]) == 3


async def test_a_fold_takes_zero_and_empty_text_and_a_large_result_goes_to_the_notes(service):
    result = await service.run(
        """[[tasks]]
        name = "big"
        tool = "bash"
        args.command = "seq 9000"
        result_key = "numbers"
        [[tasks]]
        name = "sum"
        when = {key = "numbers", test = "contains", value = "8999"}
        fold = {over = ["0", "", "x"], initial_value = 7}
        result_key = "total"
        tasks = [
        {name = "a", tool = "bash", args.command = "echo {{map.index}}/{{map.total}}={{fold.accumulator}} >> log"},
        {name = "b", tool = "bash", args.command = "echo {{map.item}}"}]"""
    )
    assert result.text == "x"
    assert (service.bench.workspace.root / "log").read_text().split() == ["0/3=7", "1/3=0", "2/3="]
    assert [entry.key for entry in service.bench.feature(Memory).entries("notes")] == ["findings.numbers"]


UNTIL = 'tasks = [{name = "loop", until = {key = "done", max_iterations = 2}, tasks = [{name = "t", prompt = "Go."}]}]'


async def test_until_runs_first_tests_after_and_fails_when_it_runs_out(service, server):
    result = await service.run(UNTIL)
    assert result.status == "failed" and "after 2 iterations" in result.reason and len(server.requests) == 2
    server.say(call("store_set", store="whiteboard", key="done", description="d", value=True), "Set.")
    assert (await service("retry")).text == "Set." and len(server.requests) == 4


async def test_a_false_condition_skips_fails_or_waits(service, server):
    text = """tasks = [{name = "a", prompt = "A", when = {key = "go", otherwise = "%s"}},
                       {name = "b", prompt = "B", needs = ["a"]}]"""
    assert (await service.run(text % "skip")).status == "done"
    assert [step["status"] for step in (await service.inspect())["steps"]] == ["skipped", "skipped"]
    assert (await service.run(text % "fail")).status == "failed"
    assert [step["status"] for step in (await service.inspect())["steps"]] == ["failed", "blocked"]
    assert (await service.run(text % "wait")).status == (await service("resume")).status == "blocked"
    assert not server.requests
    await service.bench.feature(Memory).set("notes", "go", True, "d")
    assert (await service("resume")).status == "done" and len(server.requests) == 2


async def test_a_model_extracts_a_list_only_as_a_last_resort_and_an_empty_search_has_no_items(
    service, server
):
    server.say("Ann and Bo", '{"items": ["Ann", "Bo"]}')
    result = await service.run(
        """before = [{name = "files", tool = "glob", args.pattern = "*.none"},
                     {name = "hits", tool = "grep", args = {pattern = "^none$"}}]
        tasks = [{name = "who", prompt = "Who?"},
          {name = "x", map = {over = "step.files", lines = true}, tasks = [{name = "never", prompt = "No."}]},
          {name = "y", map = {over = "step.hits", lines = true}, tasks = [{name = "nor", prompt = "No."}]},
          {name = "z", map.over = "result.who", tasks = [
            {name = "e", tool = "bash", args.command = "echo {{map.item}}!"}]}]"""
    )
    assert json.loads(result.text) == ["Ann!", "Bo!"] and len(server.requests) == 2


async def test_a_task_gets_three_attempts_to_pass_its_review(service, server):
    text = 'tasks = [{name = "a", prompt = "Write.", criteria = ["It rhymes"]}]'
    low, high = '{"score": 79, "lacking": "a rhyme"}', '{"score": 80, "lacking": ""}'
    server.say("one", low, "two", low, "three", low, "four", high)
    assert (await service.run(text)).status == "failed" and len(server.requests) == 6
    assert "a rhyme" in asked(server.requests[2])
    assert (await service("retry")).text == "four"


async def test_the_first_failed_item_fails_the_flow_and_a_retry_repeats_no_other(service, work):
    result = await service.run(
        """tasks = [{name = "each", map = {over = [1, 2, 3], parallel = 1}, tasks = [
        {name = "do", tool = "bash", args.command = "echo {{map.item}} >> log; [ {{map.item}} != 2 -o -e fixed ]"}]}]"""
    )
    assert result.status == "failed" and result.reason.startswith("each[1].do failed")
    with pytest.raises(UsageError, match="/routine retry"):
        await service("resume")
    (work / "fixed").touch()
    assert (await service("retry")).status == "done"
    assert (work / "log").read_text().split() == ["1", "2", "2", "3"]


async def test_too_many_items_are_refused_before_any_runs(service, server):
    result = await service.run(
        """before = [{name = "n", tool = "bash", args.command = "seq 100001"}]
        tasks = [{name = "each", map = {over = "step.n", lines = true}, tasks = [{name = "t", prompt = "p"}]}]"""
    )
    assert "100,001 items" in result.reason and not server.requests


async def test_review_changes_reviews_each_changed_file_without_asking(open_service, server, work, user):
    for name in ("a b.py", "é.py", "same.py"):
        (work / name).write_text("old\n")
    git = "git init -q && git add . && git -c user.name=n -c user.email=n@example.com commit -qm first"
    subprocess.run(git, shell=True, cwd=work, check=True)
    service = await open_service(mode="plan")
    assert (await service("run review-changes")).status == "done" and not server.requests
    for name in ("a b.py", "é.py"):
        (work / name).write_text(f"new {name}\n")
    server.otherwise = lambda request: " ".join(re.findall(r"\+?new .*?\.py", request.text))
    assert (await service("run review-changes")).text == "+new a b.py +new é.py" and not user.approvals


async def test_fix_until_green_stops_when_the_check_passes(service, server):
    server.say(Say(calls=[("write_file", {"file_path": "ok", "content": ""})]), "Made it.")
    assert (await service("run fix-until-green 'check=echo broken >&2; test -e ok'")).status == "done"
    assert len(server.requests) == 2 and "output of check\nbroken" in server.requests[0].text
    assert (await service.inspect())["verification"] == "verified"


async def test_a_template_gives_a_tool_the_type_that_it_takes(open_service, home):
    (home / "tools").mkdir()
    (home / "tools/total.py").write_text(
        'def total(label: str, numbers: list[int] | None = None):\n    "Adds."\n    return f"{label}: {sum(numbers)}"\n'
    )
    service = await open_service()
    result = await service.run(
        """params = {numbers.default = [1, 2], label.default = 7}
        tasks = [{name = "a", tool = "total", args = {numbers = "{{param.numbers}}", label = "{{param.label}}"}}]"""
    )
    assert result.text == "7: 3"


async def test_a_routine_cannot_hand_off_work_that_a_resume_would_repeat(service, server):
    await service.run('tasks = [{name = "a", prompt = "A"}]')
    assert "delegate" not in server.requests[0].text
    with pytest.raises(ConfigError, match="no tool delegate"):
        await service.run('tasks = [{name = "a", tool = "delegate", args.task = "A"}]')
