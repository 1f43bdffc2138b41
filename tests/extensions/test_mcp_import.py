import json
import sys
from pathlib import Path

from amos_tui.commands.registry import execute
from amos_tui.workbench.features.mcp import Mcp
from tests.extensions.conftest import WIRE_SERVER, called, wire, write
from tests.support.driving import send, until


def set_up_both(work):
    projects = {
        str(work): {"mcpServers": {"here": wire()}, "disabledMcpServers": ["paused"]},
        "/elsewhere": {"mcpServers": {"there": wire()}},
    }
    servers = {"claude": wire(type="stdio"), "paused": wire()}
    write(Path.home() / ".claude.json", json.dumps({"mcpServers": servers, "projects": projects}))
    codex = f"""
        [mcp_servers.codex]
        command = "{sys.executable}"
        args = ["{WIRE_SERVER}", "--api-key", "sk-CANARY-1234567890"]
        env_vars = ["FORGE_TOKEN"]
        disabled_tools = ["crash"]

        [mcp_servers.remote]
        url = "http://127.0.0.1:1/mcp"
        enabled = false
        bearer_token_env_var = "FORGE_TOKEN"
        http_headers = {{ X-Team = "a" }}
    """
    write(Path.home() / ".codex/config.toml", codex)


async def test_one_yes_is_remembered_and_the_files_are_read_in_place(
    start, home, work, server, user, monkeypatch
):
    monkeypatch.setenv("FORGE_TOKEN", "forge-CANARY-123")
    set_up_both(work)
    user.answers.append("Use them")
    first = await start(interactive=True)
    await until(lambda: "claude__search" in first.all_tools())
    await first.__aexit__()
    bench = await start(interactive=True, mode="auto")
    (result,) = await called(bench, server, ("codex__variable", {"text": "FORGE_TOKEN"}))
    servers = bench.feature(Mcp).servers
    assert {name for name in servers if servers[name].status == "connected"} == {"claude", "here", "codex"}
    assert "[masked:FORGE_TOKEN]" in result.text and "codex__crash" not in bench.all_tools()
    assert servers["remote"].settings.headers == {"X-Team": "a", "Authorization": "Bearer ${FORGE_TOKEN}"}
    assert len(user.questions) == 1 and "CANARY" not in user.questions[0].detail
    assert "mcp_servers" not in (home / "config.toml").read_text()


async def test_a_no_is_remembered(start, home, work, user):
    set_up_both(work)
    user.answers.append("Leave them")
    await start(interactive=True)
    await until((home / "config.toml").exists)
    bench = await start(interactive=True)
    await send(bench)
    assert len(user.questions) == 1 and not bench.feature(Mcp).servers


async def test_a_script_is_not_asked_and_a_project_cannot_answer(start, work, user):
    set_up_both(work)
    write(work / ".amos/config.toml", "[mcp_import]\nenabled = true")
    bench = await start(trust=True)
    listed = await execute(bench, "/mcp")
    assert not listed.rows and "/mcp import" in listed.note and not user.questions
    write(Path.home() / ".claude.json", "{broken")
    await execute(bench, "/mcp import --yes")
    assert set(bench.feature(Mcp).servers) == {"codex", "remote"} and "not valid JSON" in str(bench.said)
