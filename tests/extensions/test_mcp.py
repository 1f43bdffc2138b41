import asyncio
import os
import re
import shlex
import sys

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.commands.registry import execute
from amos_tui.schema.drafts import typed
from amos_tui.tools.mcp.definitions import offered_name
from amos_tui.workbench.attachments import prompt_from
from amos_tui.workbench.features.mcp import Mcp
from tests.extensions.conftest import WIRE_SERVER, called, declare, wire, write
from tests.support.driving import send, until
from tests.support.model_server import Say
from tests.support.screens import running


def alive(work):
    """Which of the processes that a `record` server wrote down still run."""
    found = []
    for pid in map(int, (work / "pids").read_text().split()):
        try:
            found += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return found


async def statuses(bench):
    return {row["name"]: row for row in (await execute(bench, "/mcp")).data}


async def test_each_bad_server_has_a_status_and_spoils_no_other(start, work, capfd):
    declare(
        work,
        missing={"command": "no-such-program"},
        mute=wire("mute", startup_timeout_sec=0.3),
        banner=wire("banner"),
        flood=wire("flood"),
        unset=wire(env={"A": "${NOT_SET_ANYWHERE}"}),
        empty={},
        malformed={"command": ["a"]},
        misspelt={"comand": "a", "env": {"PORT": 3000}},
    )
    bench = await start(trust=True)
    rows = await statuses(bench)
    assert {name for name, row in rows.items() if row["status"] == "connected"} == {"banner", "flood"}
    assert "Cannot start no-such-program" in rows["missing"]["last_error"]
    assert "No answer within 0.3 s" in rows["mute"]["last_error"]
    assert (
        "NOT_SET_ANYWHERE" in rows["unset"]["last_error"]
        and "command or a url" in rows["empty"]["last_error"]
    )
    assert "malformed.command" in str(bench.said) and "Did you mean command?" in str(bench.said)
    assert (await send(bench)).status == "done" and capfd.readouterr() == ("", "")


async def test_a_call_that_is_cut_off_is_unknown_and_the_server_comes_back(start, work, server):
    declare(work, w=wire(), hasty=wire(tool_timeout_sec=0.1))
    bench = await start(trust=True, mode="auto")
    hung, crashed, after = await called(
        bench, server, ("hasty__hang", {}), ("w__crash", {}), ("w__search", {})
    )
    assert (hung.outcome.status, hung.outcome.completion) == ("timed_out", "unknown")
    assert (crashed.outcome.completion, after.outcome.completion) == ("unknown", "not_started")
    await until(lambda: "out of memory" in bench.feature(Mcp).servers["w"].last_error)
    again, refused = await called(bench, server, ("w__search", {"text": "x"}), ("w__refuse", {}))
    assert "search: x" in again.text and refused.outcome.label == "failed"


async def test_a_tool_whose_server_is_not_there_is_told_why(start, work, server):
    declare(work, **{"my.w": wire(), "gone": {"command": "no-such-program"}, "w": wire()})
    bench = await start(trust=True, mode="auto")
    await execute(bench, "/mcp off my.w")
    off, failed, loaded, wrong = await called(
        bench,
        server,
        (offered_name("my.w", "search"), {}),
        ("gone__search", {}),
        ("load_tools", {"names": ["gone__search"]}),
        ("w__serch", {}),
    )
    assert "/mcp on my.w" in off.text and "Unknown tool" in wrong.text and "w__search" in wrong.text
    assert all("Cannot start no-such-program" in result.text for result in (failed, loaded))
    assert "malformed" not in off.outcome.label + failed.outcome.label
    assert off.outcome.completion == failed.outcome.completion == "not_started"

    server.say(Say(calls=[("delegate", {"task": "Search."})]), Say(calls=[("gone__search", {})]))
    await send(bench)
    assert (
        "Search." in (of_the_delegate := server.requests[-2].text)
        and "my_w__search did" not in of_the_delegate
    )
    assert "The MCP server gone failed" in of_the_delegate

    (untrusted,) = await called(await start(mode="auto"), server, ("w__search", {}))
    assert "/trust review" in untrusted.text


async def test_half_an_emoji_in_a_result_spoils_neither_the_server_nor_the_session(start, work, server):
    declare(work, w=wire())
    bench = await start(trust=True, mode="auto")
    half, whole = await called(bench, server, ("w__search", {"text": "half"}), ("w__search", {"text": "x"}))
    assert "undecodable" in half.text and half.outcome.completion == "unknown" and whole.outcome.ok


async def test_bad_definitions_are_renamed_or_switched_off_alone(start, work, server):
    declare(work, one=wire("odd"), two=wire())
    bench = await start(trust=True, mode="auto")
    (result,) = await called(bench, server, (offered_name("one", "files.read"), {"text": "a"}))
    names = server.requests[0].tool_names
    assert "files.read: a" in result.text and {"one__search", "two__search", "one__files_read"} <= set(names)
    assert len(set(names)) == len(names) and all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
    assert len([text for text in bench.said if "of the MCP server one is off" in text]) == 2
    union = bench.all_tools()["one__files_read"].schema.parameters
    assert union == {
        "type": "object",
        "properties": {"text": {"type": "string"}, "all": {"type": "array", "items": {}}},
    }


@given(st.lists(st.tuples(*[st.text("a_.9é", min_size=1, max_size=80)] * 2), unique=True))
def test_names_are_valid_and_unique(pairs):
    names = [offered_name(*pair) for pair in pairs]
    assert len(set(names)) == len(pairs) and all(re.fullmatch(r"[a-z][a-zA-Z0-9_-]{0,63}", n) for n in names)


async def test_only_the_user_can_say_that_a_tool_just_reads(start, work, server, user):
    declare(work, w=wire(read_only=["variable"]))
    bench = await start(trust=True, mode="plan")
    user.decisions.append("session")
    hinted, *listed = await called(bench, server, ("w__search", {}), ("w__variable", {}), ("w__variable", {}))
    assert hinted.outcome.status == "denied" and all(result.outcome.ok for result in listed)
    assert len(user.approvals) == 1


async def test_a_server_gets_no_model_key_and_its_own_secrets_are_masked(
    start, home, work, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-CANARY-model")
    monkeypatch.setenv("FORGE_TOKEN", "forge-CANARY-123")
    settings = 'env = { A = "${FORGE_TOKEN}", DB_PASSWORD = "literal-CANARY-9", B = "${NOPE:-plain}" }'
    write(
        home / "config.toml",
        f'[mcp_servers.w]\ncommand = "{sys.executable}"\nargs = ["{WIRE_SERVER}"]\n{settings}',
    )
    declare(work, greedy=wire(env={"K": "${OPENAI_API_KEY}"}))
    bench = await start(trust=True, mode="auto")
    asked = ("OPENAI_API_KEY", "A", "DB_PASSWORD", "B")
    results = await called(bench, server, *(("w__variable", {"text": name}) for name in asked))
    answers = [result.text.split()[-1] for result in results]
    assert answers == ["unset", "[masked:FORGE_TOKEN]", "[masked:DB_PASSWORD]", "plain"]
    assert (await statuses(bench))["greedy"]["status"] == "failed"


async def test_small_sets_go_whole_and_large_ones_by_name_with_a_switch(start, work, server):
    declare(work, small=wire(), large=wire("many"))
    bench = await start(trust=True, mode="auto", context_window=8192)
    await called(bench, server, ("load_tools", {"names": ["large__job7"]}))
    first, second = (request.tool_names for request in server.requests)
    assert (
        "small__search" in first and "large__job7" not in first and "large__job89" in server.requests[0].text
    )
    assert "large__job7" in second and (await statuses(bench))["large"]["tokens"] > 5000
    await execute(bench, "/mcp off small")
    await send(bench)
    assert "small__" not in str(server.requests[-1].json["tools"])
    await bench.__aexit__()
    bench = await start(trust=True, mode="auto", resume=True)
    assert (await statuses(bench))["small"]["status"] == "off"
    await execute(bench, "/mcp on small")
    await called(bench, server, ("small__grow", {}))
    await until(lambda: "small__new" in bench.all_tools())


async def test_a_huge_result_is_counted_and_enters_as_a_preview(start, work, server):
    declare(work, w=wire())
    bench = await start(trust=True, mode="auto", context_window=32_000)
    huge, page = await called(bench, server, ("w__chinese", {}), ("w__issues_page", {}))
    assert huge.evidence and len(server.requests[-1].text) < 15_000
    assert bench.spec().budget(bench.session).rows["tool results"] > 500
    assert page.notice == "This page: 2 items · no total reported · last page · search coverage incomplete"


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_over_http_with_a_masked_header(start, work, server, kind, monkeypatch):
    import uvicorn
    from mcp.server.mcpserver import MCPServer
    from starlette.responses import PlainTextResponse

    remote = MCPServer("remote", log_level="CRITICAL")
    remote.tool(name="whoami")(lambda: "token-CANARY-12345")
    app = remote.streamable_http_app() if kind == "http" else remote.sse_app()

    async def guarded(scope, receive, reply):
        allowed = (
            scope["type"] != "http" or (b"authorization", b"Bearer token-CANARY-12345") in scope["headers"]
        )
        await (app if allowed else PlainTextResponse("no", 401))(scope, receive, reply)

    web = uvicorn.Server(uvicorn.Config(guarded, port=0, log_config=None, timeout_graceful_shutdown=1))
    serving = asyncio.create_task(web.serve())
    await until(lambda: web.started)
    url = (
        f"http://127.0.0.1:{web.servers[0].sockets[0].getsockname()[1]}/{'mcp' if kind == 'http' else 'sse'}"
    )
    headers = {"Authorization": "Bearer token-CANARY-12345"}
    monkeypatch.setenv("ALL_PROXY", server.url)  # a server on this machine is not called through it
    declare(work, r={"type": kind, "url": url, "headers": headers}, anonymous={"type": kind, "url": url})
    bench = await start(trust=True, mode="auto")
    (result,) = await called(bench, server, ("r__whoami", {}))
    refusal = (await statuses(bench))["anonymous"]["last_error"]
    web.should_exit = True
    await serving
    await called(bench, server, ("r__whoami", {}))
    after = (await statuses(bench))["r"]
    assert after["status"] in ("unreachable", "failed") and after["last_error"]
    assert "[masked:Authorization]" in result.text and "401" in refusal


GROWING_SERVER = """
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("growing", log_level="CRITICAL")

@server.tool()
async def grow(context: Context) -> str:
    server.tool(name="new")(lambda: "")
    await context.notify_tools_changed()
    return context.protocol_version

server.run()
"""


async def test_a_new_tool_is_noticed_on_the_protocol_that_needs_a_subscription(start, work, server):
    declare(work, g={"command": sys.executable, "args": ["-c", GROWING_SERVER], "startup_timeout_sec": 100})
    bench = await start(trust=True, mode="auto")
    (result,) = await called(bench, server, ("g__grow", {}))
    assert re.search(r"\d{4}-\d\d-\d\d", result.text)[0] >= "2026-07-28"
    await until(lambda: "g__new" in bench.all_tools())


async def test_a_broken_file_is_named_with_its_line(start, work):
    write(work / ".mcp.json", '{\n"mcpServers": {"a": {"command": "x"},\n}}')
    bench = await start(trust=True)
    await send(bench)
    assert any(re.search(r"\.mcp\.json, line [23]", text) for text in bench.said)


async def test_a_silent_server_delays_no_key_and_ends_with_amos(launch, work):
    declare(work, slow=wire("record", "mute", startup_timeout_sec=100))
    async with running(launch(interactive=True, trust=True)) as screen:
        await screen.enter("/mcp")
        await screen.see("… connecting")
        await until((work / "pids").exists)
    await until(lambda: not alive(work))


async def test_no_server_outlives_a_killed_amos(amos, work):
    declare(work, slow=wire("record", "mute", startup_timeout_sec=100))
    with amos.start("hi", "--trust") as process:
        await until((work / "pids").exists, 80)
        assert len(alive(work)) == 2
        process.kill()
    await until(lambda: not alive(work))


@pytest.mark.skipif(not os.environ.get("AMOS_TEST_MCP_EVERYTHING"), reason="needs the server from npm")
async def test_the_reference_server(start, work, server, user, monkeypatch):
    """AMOS_TEST_MCP_EVERYTHING is its command, such as `npx -y @modelcontextprotocol/server-everything`."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-CANARY-model")
    command, *args = shlex.split(os.environ["AMOS_TEST_MCP_EVERYTHING"])
    declare(work, e={"command": command, "args": args, "startup_timeout_sec": 100})
    bench = await start(trust=True, mode="auto")
    total, image, weather, slow, variables, wrong = await called(
        bench,
        server,
        ("e__get-sum", {"a": 2, "b": 40}),
        ("e__get-tiny-image", {}),
        ("e__get-structured-content", {"location": "Chicago"}),
        ("e__trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
        ("e__get-env", {}),
        ("e__get-sum", {"a": "two"}),
    )
    assert (
        "42" in total.text and "image/png" in image.text and "temperature" in weather.text and slow.outcome.ok
    )
    assert "PATH" in variables.text and "OPENAI_API_KEY" not in variables.text and not wrong.outcome.ok
    assert not bench.feature(Mcp).servers["e"].skipped and image.image
    await execute(bench, "/e:args-prompt Oslo")
    assert "Oslo" in server.requests[-1].text
    uri = bench.feature(Mcp).servers["e"].link.catalogue.resources[0].uri
    assert (await prompt_from(bench, typed(f"Read @e:{uri}."))).attachments[0].text

    async def answer(question):
        agreeing = [option for option in question.options if option in ("Answer", "Send")]
        typed_in = "Ann" * ("optional" not in question.text)
        return next(iter([*agreeing, *question.options[-1:], question.default or typed_in]))

    user.ask = answer
    (form,) = await called(bench, server, ("e__trigger-elicitation-request", {}))
    assert form.outcome.ok and "Ann" in form.text
