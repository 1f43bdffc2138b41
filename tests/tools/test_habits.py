import json

import pytest

from amos_tui.agent.written_calls import written_call
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.tools.habits.quoted_json import unquoted
from tests.support.driving import logged, send
from tests.support.model_server import Say
from tests.support.tooling import use


@pytest.fixture
async def bench(open_bench, work):
    (work / "sub").mkdir()
    (work / "sub/a.txt").write_text("plum\nsloe\nplums(\ndamson\n")
    return await open_bench(mode="auto")


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("Read", {"file_path": "sub/a.txt", "offset": "-1"}, "4\tdamson"),
        ("read", {"filePath": "sub/a.txt", "offset": 4}, "4\tdamson"),
        (
            "functions.read_file",
            {"path": "sub/a.txt", "start_line": 3, "end_line": 4},
            "3\tplums(\n4\tdamson",
        ),
        (
            "str_replace_based_edit_tool",
            {"command": "view", "path": "sub/a.txt", "view_range": [4, 4]},
            "4\tdamson",
        ),
        ("view", {"path": "sub/a.txt", "view_range": "[4, -1]"}, "4\tdamson"),
        ("Bash", {"command": "head -1 a.txt", "workdir": "sub", "description": "Look"}, "plum"),
        ("shell", {"command": ["printf", "%s", "a b;c"], "timeout_ms": 5000}, "a b;c"),
        ("shell", {"command": '["bash", "-lc", "echo a | tr a b"]'}, "b"),
        ("exec_command", {"cmd": "sleep 0.2; echo in time", "timeout": 30, "yield_time_ms": 10}, "in time"),
        (
            "Grep",
            {"pattern": "PLUM", "-i": True, "-n": True, "-w": True, "-A": 1},
            "sub/a.txt:1:plum\nsub/a.txt:2-sloe",
        ),
        ("grep", {"pattern": "s(", "literal": True, "path": "sub", "include": "*.txt"}, "sub/a.txt:3:plums("),
        ("grep", {"pattern": "PLUM", "flags": "-ric"}, "sub/a.txt:2"),
        ("grep", {"pattern": "m", "-v": True, "path": "sub/*.txt"}, "sub/a.txt:2:sloe"),
        ("grep", {"pattern": "plum.sloe", "multiline": True, "-l": True}, "sub/a.txt"),
        ("grep", {"pattern": "pl.m", "-o": True, "offset": 1, "head_limit": 5}, "sub/a.txt:3:plum"),
        ("find", {"pattern": "*.txt", "path": "sub", "limit": 10}, "sub/a.txt"),
        ("LS", {"path": "sub", "ignore": '["*.md"]'}, "The files in sub are:\nsub/a.txt"),
        ("list_dir", {"dir_path": ".", "depth": 2}, "The files in the workspace are:\nsub/\nsub/a.txt"),
        ("read_file", json.dumps(json.dumps({"file_path": "sub/a.txt", "offset": 4})), "4\tdamson"),
    ],
)
@pytest.mark.parametrize("ripgrep", [True, False], ids=["usual", "no-ripgrep"])
async def test_other_agents_calls_are_understood(bench, server, monkeypatch, name, arguments, shown, ripgrep):
    if not ripgrep:
        if name.lower() != "grep":
            pytest.skip("it searches nothing")
        monkeypatch.setattr("amos_tui.tools.builtin.grep.find_program", lambda *_: None)
    server.say(Say(calls=[(name, arguments)]))
    await send(bench)
    assert (await logged(bench, ToolFinished))[0].text.removesuffix("\n[End of file]") == f"[e1]\n{shown}"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (
            "edit",
            {
                "path": "sub/a.txt",
                "edits": [{"oldText": "sloe", "newText": "x"}, {"oldText": "damson", "newText": "y"}],
            },
        ),
        (
            "MultiEdit",
            {
                "file_path": "sub/a.txt",
                "edits": '[{"old_string": "sloe", "new_string": "x"}, {"old_string": "damson", "new_string": "y"}]',
            },
        ),
        (
            "edit",
            {
                "filePath": "sub/a.txt",
                "oldString": "sloe\nplums(\ndamson",
                "newString": "x\nplums(\ny",
                "replaceAll": False,
            },
        ),
    ],
)
async def test_their_edits_too(bench, server, work, name, arguments):
    await use(bench, server, name, **arguments)
    assert (work / "sub/a.txt").read_text() == "plum\nx\nplums(\ny\n"


async def test_several_edits_are_made_all_or_none(bench, server, work):
    edits = [{"oldText": "sloe", "newText": "x"}, {"oldText": "pear", "newText": "y"}]
    assert "Edit 2 of 2 failed" in (await use(bench, server, "edit", path="sub/a.txt", edits=edits)).text
    assert "sloe" in (work / "sub/a.txt").read_text()


async def test_two_readings_of_an_argument_are_refused(bench, server):
    assert "Bad arguments" in (await use(bench, server, "read_file", file_path="sub/a.txt", path="b")).text


async def test_another_name_gets_round_no_rule(bench, server, work):
    bench.settings.save(
        {"permissions.blocklist": ["command:touch", "read_file"], "tools.disabled": ["write_file"]}
    )
    assert (await use(bench, server, "shell", command=["touch", "x"])).outcome.status == "denied"
    assert (await use(bench, server, "Read", file_path="sub/a.txt")).outcome.status == "denied"
    assert not (await use(bench, server, "Write", file_path="x", content="")).outcome.ok
    assert not (work / "x").exists()


async def test_a_workdir_outside_the_workspace_asks_and_is_shown(open_bench, server, work, user):
    finished = await use(await open_bench(), server, "bash", command="ls", workdir="..")
    assert finished.outcome.status == "denied" and user.approvals[0].preview == f"cd {work.parent} && ls"


def test_a_string_is_decoded_only_where_the_schema_takes_no_string():
    schema = {
        "$defs": {"Point": {"type": "object", "properties": {"tags": {"type": "array"}}}},
        "properties": {
            "points": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Point"}}, {"type": "null"}]},
            "either": {"type": ["string", "array"]},
            "count": {"type": "integer"},
            "far": {"$ref": "other.json#/a"},
            "anything": {},
        },
    }
    same = dict.fromkeys(("either", "far", "anything", "unlisted"), "[1]")
    given = same | {"points": json.dumps([json.dumps({"tags": "[1]"})]), "count": "5"}
    assert unquoted(given, schema, schema) == same | {"points": [{"tags": [1]}], "count": 5}


AS_JSON = '{"name": "bash", "arguments": {"command": "ls"}}'
INVOKE = '<invoke name="bash">\n<parameter name="command">ls</parameter>\n</invoke>'


@pytest.mark.parametrize(
    "answer",
    [
        AS_JSON,
        f"```json\n{AS_JSON}\n```",
        f"I'll list them.\n```json\n{AS_JSON}\n```",
        f"Listing.\n{AS_JSON}",
        '{"arguments": {"command": "ls"}, "name": "Bash"}',
        '{"type": "function", "function": {"name": "bash", "parameters": {}}}',
        f"Let me look. <tool_call>\n{AS_JSON}\n</tool_call>",
        '<tool_call>[{"name": "no_such_tool", "arguments": {}}]</tool_call>',
        "<function=bash>\n<parameter=command>ls</parameter>",
        "<tool_call>bash\n<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
        f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
        f"<function_calls>\n{INVOKE}\n</function_calls>",
        INVOKE,
        '<｜DSML｜function_calls>\n<｜DSML｜invoke name="bash">',
        '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>bash\n```json\n{"command": "ls"}\n```',
        '<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>{"command": "ls"}',
        '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
        f"<|python_tag|>{AS_JSON}",
        '<|channel|>commentary to=functions.bash <|constrain|>json<|message|>{"command": "ls"}',
        "<start_function_call>call:bash{command:<escape>ls<escape>}<end_function_call>",
        '<|tool_call>call:bash{command:<|"|>ls<|"|>}<tool_call|>',
        '[bash(command="ls")]',
        'Sure.\n```tool_code\nprint(default_api.bash(command="ls"))\n```',
        'Thought: look\nAction: bash\nAction Input: {"command": "ls"}',
        "Now:\n<read_file>\n<path>a.txt</path>\n</read_file>",
        "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch",
    ],
)
def test_a_call_written_as_text_is_recognised(answer):
    assert written_call(answer, ["bash", "read_file", "apply_patch"])


@pytest.mark.parametrize(
    "answer",
    [
        f"A call looks like this:\n```\n<tool_call>{AS_JSON}</tool_call>\n```",
        f"The server expects this body:\n```json\n{AS_JSON}\n```",
        "The parser looks for `<tool_call>` and `[TOOL_CALLS]`.",
        "Hermes models open a call with <tool_call> and close it after the JSON.",
        '{"name": "get_weather", "arguments": {}}',
        '{"name": "read_file", "lines": 3}',
        'Use it so:\n\n```python\nread_file(path="a")\n```',
        "",
    ],
)
def test_talk_about_calls_is_an_answer(answer):
    assert not written_call(answer, ["bash", "read_file"])
