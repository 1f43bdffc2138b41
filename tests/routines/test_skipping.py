"""Going on without an item that failed."""

import json
import subprocess

import pytest

from amos_tui.schema.errors import UsageError
from tests.support.driving import ROOT, send
from tests.support.model_server import Say
from tests.test_manual import examples

DO = '{name = "do", tool = "bash", args.command = "echo {{map.item}} >> log; cat {{map.item}}"}'


def over(items, options="parallel = 1", more=""):
    return f'tasks = [{{name = "each", map = {{over = {list(items)}, {options}}}, tasks = [{DO}]}}, {more}]'


@pytest.fixture(autouse=True)
def good_files(work):
    for name in "ace":
        (work / name).write_text(name.upper())


async def test_the_command_skips_one_item_or_all_and_nothing_runs_twice(open_service, work):
    result = await (await open_service()).run(over("abcdef"))
    assert result.reason.startswith("each[1].do failed on “b”") and "/routine skip" in result.reason
    assert (await (await open_service())("skip")).reason.startswith("each[3].do failed on “d”")
    assert (await (await open_service())("skip all")).text == '["A", "C", "E"]'
    assert (work / "log").read_text().split() == list("abcdef")
    seen = await (await open_service()).inspect()
    assert [each["item"] for each in seen["skipped"]] == list("bdf") and "No such file" in seen["skipped"][0][
        "reason"
    ]
    assert [step["status"] for step in seen["steps"]] == ["completed"] * 2 + ["skipped"] * 3


async def test_the_setting_skips_and_later_steps_and_the_chat_are_told(service, server):
    later = """{name = "sum", prompt = "Sum up.", needs = ["each"]},
               {name = "say", tool = "bash", args.command = "echo {{skipped.each.0.item}}"}"""
    assert (await service.run(over("abc", 'on_failure = "skip"', later))).text == "b"
    assert '["A", "C"]' in server.requests[0].text and '"item": "b"' in server.requests[0].text
    await send(service.bench, "And?")
    assert "Skipped 1 item" in server.requests[-1].text


async def test_a_flow_in_which_nothing_succeeds_fails_and_can_be_retried(service, work):
    result = await service.run(over("xy", 'on_failure = "skip"'))
    assert result.status == "failed" and "None of its items succeeded" in result.reason
    (work / "x").write_text("X")
    assert (await service("retry")).text == '["X"]'
    assert [each["item"] for each in (await service.inspect())["skipped"]] == ["y"]


async def test_a_bad_key_is_no_items_fault(service, server):
    server.otherwise = Say("bad key", status=401)
    result = await service.run(
        """tasks = [{name = "each", map = {over = [1, 2], on_failure = "skip"}, tasks = [
            {name = "a", prompt = "p", attempts = 1}]}]"""
    )
    assert result.status == "failed" and not (await service.inspect())["skipped"]


async def test_a_failed_item_beside_a_skipped_one_is_not_run_again_unasked(service, server):
    server.otherwise = "No JSON."
    await service.run(
        """tasks = [{name = "each", map.over = [1, 2], tasks = [
            {name = "a", prompt = "p", attempts = 1, schema.type = "array"}]}]"""
    )
    assert (await service("skip")).reason.startswith("each[1].a failed") and len(server.requests) == 6
    server.otherwise = "[2]"
    assert (await service("retry")).text == "[[2]]" and len(server.requests) == 7


async def test_the_innermost_item_is_skipped_and_a_fold_keeps_its_accumulator(service):
    await service.run(
        """[[tasks]]
        name = "outer"
        map = {over = [["a", "b"], ["c"]], parallel = 1}
        [[tasks.tasks]]
        name = "inner"
        fold = {over = "map.item", initial_value = "-"}
        result_key = "k"
        tasks = [{name = "do", tool = "bash", args.command = "printf %s {{fold.accumulator}}; cat {{map.item}}"}]"""
    )
    assert json.loads((await service("skip")).text) == ["-A", "-C"]


async def test_an_item_that_waits_can_be_skipped_and_a_plain_task_cannot(service):
    checked = over("ac").replace('name = "do"', 'name = "do", verify.command = "test {{map.item}} = c"')
    assert (await service.run(checked)).status == "blocked"
    assert (await service("skip")).text == '["C"]'
    await service("demo")
    with pytest.raises(UsageError, match="none to skip"):
        await service("skip")


async def test_results_stay_paired_with_their_items_after_a_skip_and_a_restart(open_service):
    later = '{name = "say", tool = "bash", args.command = "test -e go && echo {{pairs.each}}"}'
    service = await open_service()
    assert (await service.run(over("abc", 'on_failure = "skip"', later))).status == "failed"
    (service.bench.workspace.root / "go").touch()
    assert json.loads((await (await open_service())("retry")).text) == [
        {"index": 0, "item": "a", "result": "A"},
        {"index": 2, "item": "c", "result": "C"},
    ]


async def test_the_manual_s_loop_over_changed_files_takes_any_name(service, work):
    git = "git init -q && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
    subprocess.run(
        f"{git} && echo > café.py && echo > 'my file.js' && git add *.*", shell=True, cwd=work, check=True
    )
    result = await service.run(examples(ROOT / "docs/routines.md", "toml")[3])
    assert json.loads(result.text) == ["café.py: 1", "my file.js: 1"]
