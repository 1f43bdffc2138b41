"""Steps get a tool's whole value, and none of the text that is meant for a model."""

import asyncio
import json

import pytest
from mcp import types

from amos_tui.commands.registry import execute
from amos_tui.schema.errors import AmosError
from amos_tui.tools.builtin import grep
from amos_tui.tools.mcp.content import tool_result
from amos_tui.workbench.features.jobs import Shell
from tests.support.driving import until
from tests.support.records import readable_bytes

ODD_NAMES = [
    "a b",
    "-rf",
    '"q"',
    "it's",
    "$(touch x)",
    "{{param.x}}",
    "new\nline",
    "日本",
    " ",
    "[1]",
    "\udcff",
]
SEARCHES = [
    'tool = "glob", args = {pattern = "*", path = "d"}',
    'tool = "list_directory", args.path = "d"',
    'tool = "grep", args = {pattern = "TODO", path = "d", output_mode = "files_with_matches"}',
]
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def step(how):
    return f'tasks = [{{name = "a", {how}}}]\n'


def saved(how):
    save = '{name = "save", tool = "write_file", args = {file_path = "out", content = "{{step.a}}"}}'
    return f"{step(how)}after = [{save}]"


def each(search, command):
    return f"""before = [{{name = "found", {search}}}]
    tasks = [{{name = "each", map.over = "step.found", tasks = [
        {{name = "do", tool = "bash", args.command = "{command}"}}]}}]"""


@pytest.fixture
def folder(work):
    (work / "d").mkdir()
    return work / "d"


@pytest.mark.parametrize("search", SEARCHES)
async def test_a_list_is_whole_and_one_that_would_be_cut_fails(service, folder, search):
    for number in range(1200):
        (folder / f"{number:04}").write_text("TODO")
    assert (await service.run(step(search))).text.split("\n") == [f"d/{n:04}" for n in range(1200)]
    limited = search.replace("args.path", "args.limit = 5, args.path").replace("{p", "{limit = 5, p")
    result = await service.run(step(limited))
    assert result.status == "failed" and "more than 5 results" in result.reason


@pytest.mark.parametrize("search", [*SEARCHES, "without ripgrep"])
async def test_every_odd_name_leads_to_its_file(service, folder, search, monkeypatch):
    if search == "without ripgrep":
        search = SEARCHES[2]
        monkeypatch.setattr(grep, "find_program", lambda *_: None)
    for number, name in enumerate(ODD_NAMES):
        (folder / name).write_text(f"TODO {number}")
    result = await service.run(each(search, "cat -- {{map.item}}"))
    assert sorted(json.loads(result.text)) == sorted(f"TODO {n}" for n in range(len(ODD_NAMES)))


async def test_a_long_line_and_a_deep_folder_are_not_cut(service, folder):
    (deep := folder / "1/2/3/4").mkdir(parents=True)
    (deep / "f").write_text(line := "TODO" + "x " * 3000)
    assert (await service.run(step('tool = "grep", args.pattern = "^TODO"'))).text == f"d/1/2/3/4/f:1:{line}"
    listed = await service.run(step('tool = "list_directory", args = {path = "d", recursive = true}'))
    assert listed.text.endswith("d/1/2/3/4/f")


async def test_stdout_is_the_data_and_stderr_stays_in_the_evidence_until_a_purge(open_service, work):
    service = await open_service()
    waits = 'verify.confirm = "?", tool = "bash", args.command = "expr 700 + 7 >&2; seq 200000; echo no >&2"'
    await service.run(saved(waits))
    service = await open_service()
    await service("confirm")
    assert (work / "out").read_text() == "\n".join(map(str, range(1, 200001)))
    progress = await service.progress()
    assert "no\n" in await progress.read(1) and progress.step("a").output == 2
    await execute(service.bench, "/context evidence purge e1 --yes")
    with pytest.raises(AmosError, match="was purged"):
        await progress.read(2)


async def test_output_too_long_to_keep_fails_its_step(service, work, monkeypatch):
    monkeypatch.setattr("amos_tui.addons.routines.tool_steps.MAX_RECORD_BYTES", 1000)
    result = await service.run(saved('tool = "bash", args.command = "seq 1000"'))
    assert "would be cut" in result.reason and not (work / "out").exists()


@pytest.mark.parametrize("how", ['tool = "bash", args.command = "%s"', 'prompt = "p", verify.command = "%s"'])
async def test_a_command_cannot_be_sent_to_the_background_and_pass_for_finished(service, work, how):
    run = asyncio.create_task(
        service.run(step(how % "touch began; until test -e go; do sleep 0.05; done; false"))
    )
    await until((work / "began").exists)
    assert service.bench.feature(Shell).jobs.send_to_background() == 0
    (work / "go").touch()
    assert "exit 1" in (await run).reason


async def test_a_long_file_is_read_as_it_is(service, work):
    text = "".join(f"line {n}\r\n" for n in range(9000)) + "x" * 5000 + "\r\n\r\n"
    (work / "in").write_bytes(text.encode())
    await service.run(saved('tool = "read_file", args.file_path = "in"'))
    assert (work / "out").read_bytes() == text.encode()
    ranged = await service.run(step('tool = "read_file", args = {file_path = "in", offset = 2, limit = 2}'))
    assert ranged.text == "line 1\r\nline 2\r\n"


async def test_bytes_that_are_not_utf8_reach_a_prompt_but_are_never_written_garbled(service, server, work):
    (work / "in").write_bytes(b"caf\xe9")
    read = (
        'tool = "read_file", args.file_path = "in", result_key = "k"}, {name = "b", prompt = "Say {{step.a}}"'
    )
    result = await service.run(saved(read))
    assert "not UTF-8" in result.reason and not (work / "out").exists()
    assert "Say caf\ufffd" in server.requests[0].text


@pytest.mark.parametrize(
    "how",
    [
        'tool = "read_file", args.file_path = "in"',
        'tool = "bash", args.command = "cat in; echo warning >&2"',
        'tool = "grep", args = {pattern = "ghp_", path = "in"}',
        'tool = "grep", args = {pattern = "PLACE", path = ".env"}',
        'tool = "bash", args.command = "cat .env; echo warning >&2"',
    ],
)
async def test_a_secret_in_data_is_neither_stored_nor_written_as_its_mask(service, work, home, how):
    (work / "in").write_text(f"token {KEY}\n")
    (work / ".env").write_text("PLACE=hidden-valley\n")
    result = await service.run(saved(how))
    assert result.status == "failed" and "holds a secret" in result.reason and not (work / "out").exists()
    stored = b"".join(readable_bytes(path) for path in home.rglob("amos.*") if path.is_file())
    assert stored and KEY.encode() not in stored and b"hidden-valley" not in stored


async def test_a_list_that_quotes_a_secret_file_keeps_all_its_items(service, server, work):
    (work / ".env").write_text("PLACE=hidden-valley\nROAD=secret-lane\n")
    server.otherwise = ".env:1:PLACE=something"
    routine = each('tool = "grep", args = {pattern = "=", path = ".env"}', "")
    result = await service.run(
        routine.replace('tool = "bash", args.command = ""', 'prompt = "See {{map.item}}"')
    )
    assert len(json.loads(result.text)) == 2 and not any("hidden-valley" in r.text for r in server.requests)
    progress = await service.progress()
    assert await progress.read(progress.step("each").output) == result.text


async def test_an_error_is_no_data(service, server, work):
    missing = 'tool = "read_file", args.file_path = "gone", allow_failure = true'
    result = await service.run(saved(missing + '}, {name = "b", prompt = "Why?", needs = ["a"]'))
    assert result.reason.startswith("save failed") and not (work / "out").exists()
    assert "gone does not exist" in server.requests[0].text


async def test_a_custom_tool_takes_a_list_and_gives_its_value_without_what_it_printed(
    open_service, home, folder
):
    (home / "tools").mkdir()
    (home / "tools/t.py").write_text(
        "def sizes(names: list[str]):\n    print('busy')\n    return [*map(len, names)]"
    )
    (folder / "a\nb").touch()
    result = await (await open_service()).run(
        f'before = [{{name = "found", {SEARCHES[0]}}}]\n'
        + step('tool = "sizes", args.names = "{{step.found}}"')
    )
    assert result.text == "[5]"


@pytest.mark.parametrize(
    ("texts", "structured", "data"),
    [
        (["Found 2 rows."], {"rows": [1, 2]}, '{"rows": [1, 2]}'),
        (["a", "b"], {"result": ["a", "b"]}, '["a", "b"]'),
        ([], {"result": []}, "[]"),
        (["hello"], {"result": "hello"}, "hello"),
        (['{"result": 5}'], {"result": 5}, '{"result": 5}'),
        (["one", "two"], None, "one\ntwo"),
    ],
)
def test_an_mcp_tools_data_is_its_structured_content(texts, structured, data):
    blocks = [types.TextContent(type="text", text=text) for text in texts]
    assert tool_result("t", types.CallToolResult(content=blocks, structured_content=structured)).data == data


async def test_one_page_of_a_list_does_not_pass_for_the_list(service, work):
    position = {"kind": "more", "continuation": "c", "positionId": "p"}
    (work / "page").write_text(json.dumps({"items": [1], "returnedCount": 1, "position": position}))
    result = await service.run(each('tool = "read_file", args.file_path = "page"', "echo {{map.item}}"))
    assert "only one page" in result.reason
