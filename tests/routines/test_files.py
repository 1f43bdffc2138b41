import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.addons.routines.conditions import holds, items_in
from amos_tui.addons.routines.definition import Source
from amos_tui.addons.routines.definition import Test as Check
from amos_tui.addons.routines.plan import Plan
from amos_tui.addons.routines.shell_text import fill_command, open_quotes
from amos_tui.addons.routines.templates import fill_prompt
from amos_tui.addons.routines.values import MISSING
from amos_tui.schema.errors import AmosError, UsageError

FIRST = 'before = [{name = "mark", tool = "bash", args.command = "touch ran"}]\n'
INNER = 'tasks = [{name = "b", prompt = "p"}]'


def nested(levels):
    flows = (f'[[{".".join(["tasks"] * n)}]]\nname = "t{n}"\nmap.over = [1]\n' for n in range(1, levels))
    return "".join(flows) + f'[[{".".join(["tasks"] * levels)}]]\nname = "leaf"\nprompt = "p"'


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("tasks = [", "is not valid TOML"),
        ("", "tasks: Field required"),
        (
            'tasks = [{name = "a", promt = "p"}]',
            "tasks[0].promt: there is no such key here. Did you mean prompt?",
        ),
        ('tasks = [{name = "a"}]', "tasks[0]: give exactly one of prompt, tool"),
        ('tasks = [{name = "a", prompt = "p", args.x = 1}]', "args does not go with prompt"),
        ('tasks = [{name = "mark", prompt = "p"}]', "tasks[0].name: mark is taken by before[0]"),
        ('tasks = [{name = "a", prompt = "p", needs = ["z"]}]', "tasks[0].needs: no task z"),
        ('tasks = [{name = "a", prompt = "p", needs = ["a"]}]', "wait for each other: a → a"),
        (
            'tasks = [{name = "a", prompt = "{{result.b}}"}, {name = "b", prompt = "p", needs = ["a"]}]',
            "tasks[0].needs: these tasks wait for each other: a → b → a",
        ),
        ('tasks = [{name = "a", tool = "bsh"}]', "tasks[0].tool: no tool bsh is enabled. Did you mean bash?"),
        (
            f'tasks = [{{name = "a", map.over = "result.z", {INNER}}}]',
            "tasks[0].map.over: result.z has no value",
        ),
        (f'tasks = [{{name = "a", fold = {{over = [], initial_value = 0}}, {INNER}}}]', "needs a result_key"),
        (
            f'verify.confirm = "?"\ntasks = [{{name = "a", map = {{over = [], parallel = 2}}, {INNER}}}]',
            "tasks[0].map.parallel: a routine with a verifier runs in sequence",
        ),
        (
            'tasks = [{name = "a", prompt = "p", attempts = 2, verify.confirm = "?"}]',
            "submits each task once",
        ),
        (
            'tasks = [{name = "a", map = {over = [], parallel = 2}, '
            'tasks = [{name = "b", prompt = "p", when.key = "k"}]}]',
            "would share the memory key k",
        ),
        (
            'tasks = [{name = "a", prompt = "p", verify.callback = "gone.py:f"}]',
            "verify.callback: Cannot read",
        ),
        ('tasks = [{name = "a", tool = "bash", args.command = "echo $(({{step.mark}}))"}]', "args.command"),
        (
            'tasks = [{name = "a", prompt = "p", schema.type = "thing"}]',
            "tasks[0].schema: That is not a JSON Schema",
        ),
        ('tasks = [{name = "a", prompt = "p", shema = {}}]', "Did you mean schema?"),
        ('tasks = [{name = "a", tool = "glob", schema = {}}]', "tasks[0]: schema does not go with tool"),
        ('params.who = {}\ntasks = [{name = "a", prompt = "p"}]', "needs who=VALUE"),
        pytest.param(nested(33), "at most 32 levels", id="deep"),
        pytest.param(
            "".join(f'[[tasks]]\nname="t{n}"\nprompt="p"\n' for n in range(1000)), "1,000 tasks", id="long"
        ),
    ],
)
async def test_a_bad_routine_is_refused_before_any_step_with_its_file_and_key(service, work, text, problem):
    with pytest.raises(UsageError) as caught:
        await service.run(FIRST + text)
    assert problem in str(caught.value) and "r.toml" in str(caught.value)
    assert not (work / "ran").exists() and not service.bench.session.state.seq


async def test_the_deepest_nesting_runs(service):
    assert (await service.run(nested(32))).text == "[" * 31 + '"Done."' + "]" * 31


def test_tasks_run_as_written_except_after_what_they_need_or_quote():
    plan = Plan(
        """tasks = [{name = "a", prompt = "{{result.c}} {{param.typo}}"}, {name = "b", prompt = "p"},
        {name = "c", prompt = "p", needs = ["d"]}, {name = "d", prompt = "p"}]""",
        Path("r.toml"),
    )
    assert [task.name for task in plan.routine.tasks] == ["b", "d", "c", "a"]
    assert plan.warnings == ["r.toml: tasks[0]: {{param.typo}} has no value there, so it stays as written."]


def test_a_value_is_never_read_as_a_template_and_an_unknown_name_stays():
    values = {"param.a": "{{param.b}}", "param.b": "secret", "map.item": '{"sizes": [0, false]}'}
    text = "{{param.a}} {{param.c}} {{ map.item.sizes.1 }} {{other}}"
    assert fill_prompt(text, values) == "{{param.b}} {{param.c}} false {{other}}"


@given(st.lists(st.sampled_from([*"'\"`$\\;*~#!é \n", "$(echo hi)", "{a,b}", "a"])).map("".join))
def test_a_value_stays_text_wherever_it_stands_in_a_command(value):
    command = """v={{map.item}}; printf '<%s>' é {{map.item}} "a {{map.item}}" 'a {{map.item}}' "$v" """
    command += '''"$(printf %s. "{{map.item}}")"'''
    done = subprocess.run(
        ["bash", "-c", fill_command(command, {"map.item": value})], capture_output=True, text=True
    )
    assert done.stdout == f"<é><{value}><a {value}><a {value}><{value}><{value}.>"


@pytest.mark.parametrize(
    "command",
    ["cat <<E\n@\nE", "echo `echo @`", "echo $((1 + @))", "((@))", "[[ @ -eq 1 ]]", "echo ${x:-@}", "ls # @",
     "echo \\@", "echo $@", "echo $'a @'", "a[@]=1", "echo '@", "for ((i = @; i; )); do :; done"],
)  # fmt: skip
def test_a_place_where_quotes_do_not_hold_is_refused(command):
    with pytest.raises(UsageError, match="could run it as code"):
        open_quotes(command.replace("@", "{{map.item}}"))


@pytest.mark.parametrize(
    ("test", "value", "true_of", "false_of"),
    [
        ("exists", None, [0, ""], [MISSING]),
        ("not_exists", None, [MISSING], [False]),
        ("truthy", None, [1, "yes", [0]], [0, "", "false", "False", "0", "[]", MISSING]),
        ("equals", 1, [1, "1", 1.0], [True, "01", MISSING]),
        ("equals", "ok", ["ok", "ok\n"], ["okay"]),
        ("contains", "b", ["abc", ["b"], '["b"]', {"b": 1}], [["abc"], "x"]),
        ("greater_than", 2, [3, "2.50"], [2, MISSING]),
        ("less_than", 2, ["-1"], [2]),
    ],
)
def test_conditions(test, value, true_of, false_of):
    check = Check(key="k", test=test, value=value)
    assert all(holds(check, found) for found in true_of) and not any(
        holds(check, found) for found in false_of
    )


def test_comparing_what_is_no_number_is_an_error_and_not_false():
    with pytest.raises(AmosError, match="“many” is not a number"):
        holds(Check(key="k", test="less_than", value=2), "many")


@pytest.mark.parametrize(
    ("found", "options", "items"),
    [
        ("```json\n[1, 2]\n```", {}, [1, 2]),
        ({"count": 1, "data": {"results": "[1]"}}, {}, [1]),
        ('{"a": [{"b": [3]}]}', {"path": "a.0.b"}, [3]),
        ("a b\r\n\nc", {"lines": True}, ["a b", "c"]),
        ({"items": [1], "results": [2]}, {}, None),
        ("one and two", {}, None),
        ('Sure! They are ["a", "b"]. Anything else?', {}, ["a", "b"]),
        ('Here: {"found": {"files": ["a"]}}', {"path": "found.files"}, ["a"]),
        ('1. Rename x\n2. Set y to ["a"]', {}, None),
        ("```\na\nb\n```", {"lines": True}, ["a", "b"]),
        ("\ufeffa\r\nb\r\n", {"lines": True}, ["a", "b"]),
        ("a\nb\0 \0", {"lines": True}, ["a\nb", " "]),
    ],
)
def test_sources(found, options, items):
    assert items_in(Source(over="k", **options), found) == items


async def test_a_project_cannot_replace_a_routine_and_a_broken_one_is_listed(service, work):
    (folder := work / ".amos/routines").mkdir(parents=True)
    (folder / "review-changes.toml").write_text("broken")
    (folder / "Ours.toml").write_bytes(b'\xef\xbb\xbfdescription = "Ours"\r\n' + INNER.encode())
    (folder / "bad.toml").write_text("tasks = 1")
    listed = {name: description for name, _, description in (await service("list")).rows}
    assert listed["ours"] == "Ours" and listed["review-changes"].startswith("Review")
    assert "bad.toml: tasks:" in listed["bad"]
    assert [row[1] for row in (await service("check fix-until-green")).rows] == [
        "until",
        "tool",
        "prompt",
        "command",
    ]
