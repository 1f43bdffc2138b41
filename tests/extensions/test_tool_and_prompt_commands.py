import pytest

from amos_tui.commands.registry import execute
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.errors import BlockedError, ConfigError, UsageError
from tests.extensions.conftest import called, write
from tests.support.driving import send
from tests.support.screens import running

WRITE = ("write_file", {"file_path": "a.txt", "content": "a"})


async def test_listing_and_switching_tools(start, server):
    bench = await start()
    await execute(bench, "/tool off grep")
    assert ("grep", "off", "built-in") in [row[:3] for row in (await execute(bench, "/tools")).rows]
    await send(await start())
    assert "grep" not in server.requests[-1].tool_names
    await execute(bench, "/t enable grep")
    await send(bench)
    assert "grep" in server.requests[-1].tool_names
    assert ("pattern", "string", "yes") in [
        row[:3] for row in (await execute(bench, "/tool show grep")).parts[1].rows
    ]
    with pytest.raises(UsageError, match="Did you mean grep"):
        await execute(bench, "/tool disable grpe")


async def test_disabling_reaches_the_run_under_way(start, server, user):
    bench = await start()
    user.decisions.append(lambda: bench.settings.save({"tools.disabled": ["glob"]}) or "once")
    _, later = await called(bench, server, WRITE, ("glob", {"pattern": "*"}))
    assert "disabled glob" in later.text


async def test_session_approval_and_its_withdrawal(start, server, user):
    bench = await start()
    await execute(bench, "/tool approve write_file")
    await execute(bench, "/tool approve command:touch b")
    touch = ("bash", {"command": "touch b"})
    protected = ("write_file", {"file_path": ".mcp.json", "content": "{}"})
    assert [r.outcome.ok for r in await called(bench, server, WRITE, touch, protected)] == [True, True, False]
    assert (await execute(bench, "/tool perms bash")).data["session"] == ["command:touch b"]
    await execute(bench, "/tool revoke bash")
    await execute(bench, "/tool revoke write_file")
    assert not bench.permissions.session_grants
    with pytest.raises(UsageError, match="command:PREFIX"):
        await execute(bench, "/tool approve bash")


async def test_a_name_is_on_one_list_at_most_and_the_blocklist_wins(start, server, work):
    bench = await start(mode="auto")

    def lists():
        return tuple(bench.permissions.in_force(name, work) for name in ("allowlist", "blocklist"))

    await execute(bench, "/tool allow add write_file")
    assert lists() == ([f"write:{work}"], [])
    await execute(bench, "/tool block add write_file")
    assert lists() == ([], ["write_file"])
    assert (await called(bench, server, WRITE))[0].outcome.status == "denied"
    with pytest.raises(UsageError, match="beats every approval"):
        await execute(bench, "/tool approve write_file")
    await execute(bench, "/tool allowlist add write_file")
    await execute(bench, "/tool allowlist add write:docs")
    await execute(bench, "/tool allowlist remove write_file")
    await execute(bench, '/tool blocklist add "command:git push"')
    assert lists() == ([f"write:{work}/docs"], ["command:git push"])
    assert (await execute(bench, "/tool blocklist list")).rows == [("command:git push", "yours")]
    await execute(bench, "/tool blocklist clear")
    assert lists() == ([f"write:{work}/docs"], [])
    with pytest.raises(UsageError, match="not a grant"):
        await execute(bench, "/tool allowlist add shell:ls")


async def test_the_life_of_a_prompt(start, server, user, home):
    bench = await start()
    assert len((await execute(bench, "/prompts")).rows) == 5
    user.answers.append("---\ndescription: Terse\n---\nBe terse.\nEND")
    await execute(bench, "/prompt new terse")
    await execute(bench, "/prompt select terse")
    await send(await start())
    assert "Be terse." in server.requests[-1].text and "END" not in server.requests[-1].text
    await execute(bench, "/prompt edit terse Don't ramble.")
    assert (await execute(bench, "/p current")).data == {
        "name": "terse",
        "description": "Terse",
        "text": "Don't ramble.",
    }
    assert "prompt terse" in bench.spec().budget(bench.session).rows
    await execute(bench, "/prompt rm terse --yes")
    await send(bench)
    assert "ramble" not in server.requests[-1].text and not list((home / "prompts").iterdir())


async def test_a_built_in_prompt_is_copied_and_never_lost(start):
    bench = await start()
    original = (await execute(bench, "/prompt show default")).data
    await execute(bench, "/prompt update default Mine.")
    assert (await execute(bench, "/prompt view default")).data["text"] == "Mine."
    await execute(bench, "/prompt delete default --yes")
    assert (await execute(bench, "/prompt view default")).data == original
    for line, cause in [
        ("delete default", "built in"),
        ("create ../x a", "cannot name"),
        ("create Default a", "already"),
    ]:
        with pytest.raises(UsageError, match=cause):
            await execute(bench, f"/prompt {line}")
    bench.interaction = Nobody()
    with pytest.raises(BlockedError, match="/prompt create x TEXT"):
        await execute(bench, "/prompt create x")


async def test_a_missing_prompt_refuses_the_run(start, home):
    write(home / "config.toml", 'prompt = "gone"\n')
    bench = await start()
    with pytest.raises(ConfigError, match="/prompt clear"):
        await send(bench)
    await execute(bench, "/prompt none")
    assert (await send(bench)).status == "done"


async def test_writing_and_choosing_a_prompt_by_keyboard(launch):
    async with running(launch(interactive=True)) as screen:
        await screen.enter("/prompt create zed")
        await screen.see("The prompt zed")
        await screen.press(*"Hi", "enter", *"you", "ctrl+s")
        await screen.see("Saved")
        await screen.enter("/prompt use ")
        await screen.see("Type to filter")
        await screen.press(*"zed", "enter")
        await screen.see("The prompt zed is active.")
        assert screen.bench.spec().prefix(screen.bench.session).text.endswith("Hi\nyou")


@pytest.mark.parametrize("line", ["/tool enable web_fetch", "/external enable fetch"])
async def test_a_tool_that_the_project_disables_is_not_said_to_be_on(start, work, line):
    write(work / ".amos" / "config.toml", '[tools]\ndisabled = ["web_fetch"]\n')
    bench = await start(trust=True)
    with pytest.raises(UsageError, match=r"config\.toml disables web_fetch"):
        await execute(bench, line)
    assert "web_fetch" not in bench.spec().toolbox.tools
