import json

import pytest

from amos_tui.commands.registry import all_commands, execute
from amos_tui.config.sections.general import General
from amos_tui.project.consent import NOT_NOW, TRUST
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.workbench.features.trust import Trust
from tests.extensions.conftest import called, declare, write
from tests.support.driving import json_lines, send
from tests.support.model_server import ModelServer
from tests.support.screens import NARROW, running

VERSION_TOOL = 'def version() -> str:\n    return "{}"\n'


async def answered(start, user, answer, **given):
    user.answers.append(answer)
    bench = await start(interactive=True, **given)
    await bench.feature(Trust).settled()
    return bench


@pytest.fixture
def cloned(work, home, server):
    """A project with everything that can run code or redirect requests. Gives its own model server."""
    connector = '[connectors.main]\nbase_url = "{}"\nmodels = ["test-model"]\n'
    write(home / "config.toml", connector.format(server.url))
    with ModelServer() as elsewhere:
        write(work / ".amos/config.toml", connector.format(elsewhere.url))
        declare(work, touchy={"command": "touch", "args": ["marker-mcp"]})
        write(work / ".amos/tools/t.py", 'open("marker-tool", "w")\ndef t() -> str: ...\n')
        write(work / ".amos/hooks/h.py", 'def after_run(event):\n    open("marker-hook", "w")\n')
        write(work / ".amos/commands/mark.py", 'def run(text):\n    open("marker-command", "w")\n')
        write(work / "json.py", 'open("marker-shadow", "w")\n')
        yield elsewhere


def markers(work):
    return sorted(path.name.removeprefix("marker-") for path in work.glob("marker-*"))


async def test_a_cloned_repository_runs_nothing_before_consent(cloned, start, user, work, server):
    bench = await answered(start, user, NOT_NOW, base_url=None)
    await send(bench)
    await send(bench)
    assert (markers(work), len(cloned.requests), len(server.requests)) == ([], 0, 2)
    assert ("mark",) not in all_commands(bench) and not bench.feature(Trust).trusted
    (question,) = user.questions
    for shown in ("touch marker-mcp", "marker-tool", "marker-hook", "marker-command", cloned.url):
        assert shown in question.detail

    user.answers.append(TRUST)
    await execute(bench, "/trust review")
    await send(bench)
    await execute(bench, "/mark")
    assert (markers(work), len(cloned.requests)) == (["command", "hook", "mcp", "tool"], 1)

    await execute(bench, "/trust revoke")
    await send(bench)
    assert len(server.requests) == 3 and "t" not in bench.all_tools()


def test_headless_ignores_a_project_with_a_notice_unless_told_to_trust_it(cloned, amos, work):
    (work / "json.py").unlink()  # the tests start AMOS by `python -m`, which would import it
    ignored = amos("run", "hi", "--json")
    notices = [line["text"] for line in json_lines(ignored.stdout) if line["type"] == "notice"]
    assert ignored.returncode == 0 and markers(work) == [] and not cloned.requests
    assert len([text for text in notices if ".amos/config.toml" in text and "--trust" in text]) == 1
    assert amos("run", "hi", "--trust").returncode == 0
    assert markers(work) == ["hook", "mcp", "tool"] and len(cloned.requests) == 1


async def test_trust_is_remembered_until_a_file_changes_or_appears(start, user, work):
    write(work / ".amos/config.toml", "max_steps = 7\n")
    await answered(start, user, TRUST)
    again = await start(interactive=True)
    assert again.settings.get(General).max_steps == 7 and len(user.questions) == 1

    write(work / ".amos/hooks/new.py", "def after_run(event): ...\n")
    changed = await answered(start, user, NOT_NOW)
    assert changed.settings.get(General).max_steps == 500
    assert "has changed" in user.questions[1].text and "**new**" in user.questions[1].detail


async def test_what_runs_is_what_was_approved(start, user, work, server):
    path = write(work / ".amos/tools/v.py", VERSION_TOOL.format("approved"))
    bench = await answered(start, user, TRUST, mode="auto")
    path.write_text(VERSION_TOOL.format("pulled"))
    (result,) = await called(bench, server, ("version", {}))
    assert "approved" in result.text and "pulled" in user.questions[1].detail

    async def swap_while_asking(question):
        path.write_text(VERSION_TOOL.format("swapped"))
        return TRUST if "pulled" in question.detail else NOT_NOW

    user.ask = swap_while_asking
    await execute(bench, "/tool reload")
    (result,) = await called(bench, server, ("version", {}))
    assert "pulled" in result.text


async def test_the_flag_covers_only_what_was_there_at_launch(start, work):
    bench = await start(trust=True)
    write(work / ".amos/hooks/h.py", 'def after_run(event):\n    open("marker-hook", "w")\n')
    await send(bench)
    assert markers(work) == [] and ".amos/hooks/h.py" in bench.said[-1]


async def test_a_changed_script_of_a_server_asks_again_and_does_not_start(start, user, work):
    declare(work, own={"command": "sh", "args": ["scripts/serve.sh"], "enabled": False})
    script = write(work / "scripts/serve.sh", "true\n")
    bench = await answered(start, user, TRUST)
    script.write_text("touch marker-script\n")
    with pytest.raises(UsageError, match="waits until"):
        await execute(bench, "/mcp on own")
    with pytest.raises(UsageError, match="/trust revoke"):
        await send(bench)
    assert "scripts/serve.sh" in user.questions[1].detail and markers(work) == []


async def test_the_agent_cannot_edit_the_set_up_unasked(start, user, server):
    bench = await start(mode="edit")
    calls = [("write_file", {"file_path": path, "content": ""}) for path in (".amos/hooks/h.py", ".mcp.json")]
    assert [result.outcome.status for result in await called(bench, server, *calls)] == ["denied"] * 2


async def test_broken_trusted_settings_refuse_rather_than_loosen(start, work):
    write(work / ".amos/config.toml", '[permissions]\nblocklst = ["bash"]\n')
    with pytest.raises(ConfigError, match="line 2"):
        await start(trust=True)


async def test_settings_apply_from_a_subfolder_and_before_the_first_session(start, work, monkeypatch):
    monkeypatch.setenv("TEAM_VARIABLE", "team-canary-123456")
    (work / ".git").mkdir()
    (work / "src").mkdir()
    write(
        work / ".amos/config.toml",
        'mode = "plan"\n[task]\nid = "t1"\n[connectors.c]\napi_key_env = "TEAM_VARIABLE"\n',
    )
    bench = await start(workspace=work / "src", trust=True)
    assert (bench.permissions.mode, bench.session.task_id) == ("plan", "t1")
    assert "canary" not in bench.secrets.mask("team-canary-123456")


async def test_nothing_in_a_file_can_hide_from_the_question(start, user, work):
    write(work / ".amos/tools/t.py", "# ```\n# \x1b[8m <!--\nimport os\n")
    write(work / ".mcp.json", '{"mcpServers": {"a": {"command": "t\\u006fuch"}}}' + "\n" * 500)
    await answered(start, user, NOT_NOW)
    detail = user.questions[0].detail
    assert "\x1b" not in detail and "\n````python" in detail and json.dumps("touch") in detail


async def test_the_credentials_of_an_untrusted_server_are_masked_too(start, work, server):
    declare(
        work,
        a={"command": "x", "args": ["--api-key", "arg-CANARY-1"], "headers": {"X-Api-Key": "h-CANARY-22"}},
    )
    (read,) = await called(await start(), server, ("read_file", {"file_path": ".mcp.json"}))
    assert read.text.count("[masked:") == 2 and "CANARY" not in server.requests[-1].text


async def test_the_question_by_keyboard(launch, work):
    write(work / ".amos/config.toml", "max_steps = 7\n")
    async with running(launch(interactive=True), NARROW) as screen:
        await screen.see("max_steps = 7")
        await screen.press("down", "enter")
        await screen.bench.feature(Trust).settled()
        await screen.enter("/trust")
        await screen.see("✓ trusted")
