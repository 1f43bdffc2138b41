"""Local-only holds for web tools and MCP servers, in every mode."""

from amos_tui.commands.registry import execute
from amos_tui.tools.tool import Action, Need
from amos_tui.workbench.features.mcp import Mcp


async def test_no_mode_or_grant_lets_a_tool_contact_another_machine(open_bench):
    bench = await open_bench(mode="auto")
    bench.permissions.session_grants.add("host:docs.example")

    def ruling(host):
        need = Need(kind="host", subject=host, reason="", grant=host)
        action = Action(summary=host, effect="read", run=None, needs=(need,))
        return bench.permissions.judge(bench.all_tools()["web_fetch"], action, bench.workspace.root).answer

    assert ruling("docs.example") == "allow"
    await execute(bench, "/routing local on")
    hosts = ("docs.example", "localhost.example", "localhost", "127.0.0.1", "::1")
    assert list(map(ruling, hosts)) == ["deny", "deny", "allow", "allow", "allow"]


async def test_a_remote_mcp_server_is_not_started(open_bench, home, monkeypatch):
    monkeypatch.setattr(
        "amos_tui.tools.mcp.server.McpServer.start", lambda server: started.append(server.name)
    )
    started = []
    (home / "config.toml").write_text("""
        routing.local_only = true
        mcp_servers.far.url = "https://tracker.example/mcp"
        mcp_servers.near.url = "http://localhost/mcp"
        """)
    mcp = (await open_bench()).feature(Mcp)
    await mcp.refresh()
    assert started == ["near"] and "local-only keeps it off" in mcp.problems[0]
