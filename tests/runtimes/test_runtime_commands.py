"""Choosing a runtime, what it refuses, and how it looks."""

import json
import re
import sys
import threading

import pytest

from amos_tui.addons.runtimes import run as watch
from amos_tui.addons.runtimes.drivers import catalogue
from amos_tui.commands.registry import execute
from amos_tui.harness.driver import HarnessError
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Attachment, Image, Prompt
from tests.runtimes.subjects import scripted_acp
from tests.support.driving import ROOT, json_lines, logged, send, until
from tests.support.model_server import Say
from tests.support.screens import running


@pytest.fixture
def acp(server, home):
    """Chooses the scripted ACP agent, with quirks and further settings."""

    def choose(*quirks, more="", **entry):
        subject = scripted_acp(server, *quirks)
        subject.configure(home, **entry)
        (home / "config.toml").write_text((home / "config.toml").read_text() + more)
        return subject

    return choose


async def test_a_missing_extra_names_its_install_command(start, home, monkeypatch):
    monkeypatch.setattr(catalogue, "find_spec", lambda name: None)
    bench = await start()
    with pytest.raises(ConfigError, match=re.escape("uv sync --extra codex")):
        await execute(bench, "/runtime use codex")
    await execute(bench, "/config set runtime.use claude")
    with pytest.raises(ConfigError, match=re.escape("uv sync --extra claude")):
        await send(bench)


async def test_going_back_gives_our_own_agent_the_conversation(acp, start, server):
    acp(more=f'[connectors.own]\nbase_url = "{server.url}"\nmodels = ["test-model"]\n')
    bench = await start()
    server.say("A heron.")
    await send(bench, "Name a bird.")
    await execute(bench, "/runtime use amos")
    await send(bench, "Another.")
    assert "A heron." in server.requests[-1].text and "read_file" in server.requests[-1].tool_names
    assert [row[1] for row in (await execute(bench, "/runtime runs")).rows] == ["acp", "amos"]


async def test_what_a_harness_cannot_honour_is_refused_with_the_reason(acp, start, server):
    acp()
    bench = await start()
    refusals = {
        "/context": "keeps its own context",
        "/compact": "keeps its own context",
        "/model": "chooses its own model",
        "/routing": "chooses its own model",
        "/helpers": "its own model calls",
        "/tool disable bash": "has its own tools",
        "/runtime detach": "cannot work on while AMOS is away",
        "/runtime upload x": "cannot upload and download",
        "/runtime use nothing": "no runtime called nothing",
        "/runtime result": "no run yet",
        "/runtime resume {": "not JSON",
        '/runtime resume {"version": 1, "id": "session_of_another"}': "no conversation of this store",
        '/runtime run {"input": "Go.", "options": {"connector": "x"}}': "options.connector is not a field",
        '/runtime run {"input": " "}': "input is wrong",
        '/runtime run {"input": "Go.", "options": {"responseFormat": {"schema": {"type": 7}}}}': "not a JSON Schema",
    }
    for line, reason in refusals.items():
        with pytest.raises(UsageError, match=reason):
            await execute(bench, line)
    for line in (
        "/pin Be brief.",
        "/context task",
        "/evidence",
        "/status",
        "/spend",
        "/tool blocklist",
        "/runtime",
    ):
        assert await execute(bench, line)
    assert (await execute(bench, "/runtime inspect")).data["capabilities"]["files"] == "unsupported"
    picture = Attachment(name="dot.png", image=Image(media_type="image/png", data="AAAA"))
    with pytest.raises(HarnessError, match="cannot take images"):
        await bench.runs.send(Prompt(text="Look.", attachments=(picture,)))
    assert not server.requests


@pytest.mark.parametrize(
    ("settings", "options", "reason"),
    [
        ({}, {"max_cost": 1.0}, "cannot hold it to your cap"),
        ({}, {"max_turns": 3}, "--max-turns"),
        ({}, {"connector": "any"}, "chooses its own endpoint"),
        ({"more": "[routing]\nlocal_only = true\n"}, {}, "local_only"),
        ({"command": []}, {}, "Say how to start it"),
        ({"command": ["no-such-program"]}, {}, "Cannot start no-such-program"),
        ({"command": [sys.executable, "-c", "raise SystemExit('bad flag')"]}, {}, r"exit 1.*bad flag"),
        ({"pass_env": ["NOT_SET"]}, {}, "NOT_SET is in the pass_env"),
        ({"driver": "nothing"}, {}, "no driver nothing"),
        ({"effort": "high"}, {}, "no choice of thought level"),
    ],
)
async def test_a_prompt_that_cannot_run_as_asked_is_not_taken(acp, start, server, settings, options, reason):
    acp(**settings)
    bench = await start(**options)
    with pytest.raises((UsageError, HarnessError), match=reason):
        await send(bench)
    assert not server.requests and bench.session.state.turn == 0


async def test_figures_are_the_harnesss_own_or_not_reported(acp, start):
    acp()
    bench = await start()
    await send(bench)
    assert "tokens not reported · cost not reported" in (await execute(bench, "/runtime result")).text
    assert bench.session.state.spend.label == "cost unknown"
    with pytest.raises(ConfigError, match="context not reported"):
        bench.spec()
    acp("reports")
    bench = await start()
    await send(bench)
    await execute(bench, '/runtime run {"input": "Again.", "options": {"model": "other-model"}}')
    assert [(call.cost, call.target.model) for call in await logged(bench, CallEnded)] == [
        (0.25, "test-model"),
        (0.5, "other-model"),
    ]
    assert ("context", "1.2k of 64.0k") in (await execute(bench, "/runtime status")).rows
    assert "Plan\n✓ Look\n▸ Fix" in [event.text for event in await logged(bench, Noticed)]


async def test_our_blocks_grants_and_masks_hold(acp, start, server, work, user):
    (work / ".env").write_text("PASSWORD=correct-Horse-9\n")
    subject = acp(more='[permissions]\nblocklist = ["command:rm"]\n')
    bench = await start()
    user.decisions = ["session", "once"]
    server.say(*map(subject.shell, ["touch a", "touch a b", "rm a", "cat .env"]))
    await bench.runs.send(
        Prompt(text="It is correct-Horse-9.", attachments=(Attachment(name="log", text="heron " * 30_000),))
    )
    assert [approval.summary for approval in user.approvals] == ["touch a", "cat .env"]
    assert (work / "a").exists() and (work / "b").exists()
    assert "correct-Horse-9" not in server.requests[0].text + str(await logged(bench, ToolFinished))
    assert server.requests[0].text.count("heron") == 30_000


async def test_a_call_that_never_asked_is_flagged(acp, start, server):
    subject = acp("never-asks")
    bench = await start()
    server.say(subject.shell("ls"), subject.shell("touch a"))
    await send(bench)
    assert [event.notice for event in await logged(bench, ToolFinished)] == [
        "",
        "The agent ran this without asking.",
    ]


async def test_a_stop_that_is_not_confirmed_says_so(acp, start, mid_command, monkeypatch):
    monkeypatch.setattr(watch, "STOP_SECONDS", 0.1)
    subject = acp("deaf")
    bench = await start(mode="auto")
    running = await mid_command(bench, subject)
    bench.runs.enqueue(Prompt(text="And then this."))
    assert "Dropped 1 queued message" in (await execute(bench, "/runtime stop")).text
    await running
    assert "did not confirm the stop: outcome unknown" in (await logged(bench, Noticed))[-1].text
    assert (await send(bench)).status == "done"


async def test_a_cap_on_time_stops_it(acp, start, server):
    server.say(acp().shell("sleep 60"))
    assert (await send(await start(mode="auto", max_seconds=0.3))).status == "limit"


async def test_a_failed_restore_keeps_the_reference(acp, start):
    acp("forgets")
    bench = await start()
    await send(bench)
    reference = (await execute(bench, "/runtime reference")).text
    await bench.__aexit__()
    bench = await start(runtime_resume=reference, pins=("Be brief.",))
    with pytest.raises(HarnessError, match="/runtime new"):
        await send(bench)
    assert (await execute(bench, "/runtime reference")).text == reference and bench.session.task.pinned
    await execute(bench, "/runtime new")
    assert (await send(bench)).status == "done"


async def test_a_result_is_checked_against_its_schema_and_events_replay(acp, start, server):
    acp()
    bench = await start()
    options = {"responseFormat": {"type": "json_schema", "schema": {"type": "object", "required": ["n"]}}}
    line = "/runtime run " + json.dumps({"input": "Count.", "options": options | {"requestId": "q"}})
    server.say('```json\n{"n": 7}\n```', "Seven.")
    first = await execute(bench, line)
    assert json.loads(first.text) == {"n": 7} and await execute(bench, line) == first
    assert "not JSON" in (await execute(bench, line.replace('"q"', '"other"'))).reason
    events = (await execute(bench, "/runtime observe q")).data
    assert [event["type"] for event in events] == [
        "run_started",
        "user_said",
        "model_replied",
        "call_ended",
        "run_ended",
    ]
    after = json.dumps({"runId": "r1", "afterSequence": events[2]["sequence"]})
    assert (await execute(bench, f"/runtime observe {after}")).data == events[3:] and len(
        server.requests
    ) == 2


async def test_the_manuals_host_file_registers_a_runtime(start, tmp_path, home):
    path = tmp_path / "host.py"
    path.write_text(re.search(r"```python\n(.*?)```", (ROOT / "docs/runtimes.md").read_text(), re.DOTALL)[1])
    bench = await start(runtime_host=path)
    assert (await send(bench, "heron")).text == "HERON" and not (home / "config.toml").exists()
    path.write_text(path.read_text().replace("return Ending()", "return {}['key']"))
    assert "driver of shouter failed: KeyError" in (await send(await start(runtime_host=path))).reason
    for source, reason in {
        "x = 1": "must define runtime",
        "def runtime(data):\n 1 / 0": "line 2",
        "runtime = str": "Definition",
    }.items():
        path.write_text(source)
        with pytest.raises(ConfigError, match=reason):
            await start(runtime_host=path)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("return Ending()", "pass", "run() must return an Ending, not NoneType"),
        ("Said(text=turn.text.upper())", "turn.text", "str is not a report"),
    ],
)
async def test_a_hosts_mistake_is_named_and_leaves_a_usable_workbench(start, tmp_path, old, new, told):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs/runtimes.md").read_text(), re.DOTALL)[1]
    closing = "    async def close(self):\n        1 / 0\n\n    async def stop"
    (path := tmp_path / "host.py").write_text(source.replace(old, new).replace("    async def stop", closing))
    bench = await start(runtime_host=path)
    assert told in (await send(bench)).reason and not bench.session.state.running
    await execute(bench, "/runtime use amos")
    assert (await execute(bench, "/runtime status")).data["runtime"] == "amos"


async def test_a_command_given_as_words_meets_the_blocklist_and_a_resource_is_kept(acp, start, server, work):
    subject = acp("other-forms", more='[permissions]\nblocklist = ["command:touch"]\n')
    server.say(subject.shell("touch unwanted"), subject.shell("expr 6000 + 7"), "Done.")
    bench = await start(mode="auto")
    await send(bench)
    blocked, ran = await logged(bench, ToolFinished)
    assert "blocklist" in blocked.text and not (work / "unwanted").exists() and "6007" in ran.text


async def test_a_deletion_asks_in_edit_mode_and_meets_a_block_on_its_path(acp, start, server, work, user):
    subject = acp("other-forms", more=f'[permissions]\nblocklist = ["write:{work}/kept"]\n')
    server.say(subject.shell("rm kept"), subject.shell("rm old"), "Done.")
    await send(bench := await start(mode="edit"))
    assert "blocklist" in (await logged(bench, ToolFinished))[0].text
    assert [(asked.summary, asked.reasons) for asked in user.approvals] == [("old", ("deletes files",))]


async def test_during_a_turn_the_cost_is_unknown_and_a_message_is_queued(acp, launch, server):
    acp("reports")
    server.say(Say("Working.", hold=(hold := threading.Event())))
    async with running(launch(base_url=None, model=None, interactive=True)) as screen:
        await screen.enter("Go.")
        await until(lambda: server.requests and "cost unknown" in screen.text.splitlines()[0], 60)
        await screen.enter("And this.")
        await screen.see("⋯ queued    And this.")
        assert "$0.00" not in screen.text and "steer" not in screen.text.lower()
        hold.set()
        await until(lambda: len(server.requests) == 2 and not screen.bench.runs.busy, 60)
        assert (
            screen.bench.session.state.spend.label.startswith("$")
            and not screen.bench.session.state.spend.unpriced
        )


def test_a_headless_run_needs_no_connector_and_never_waits(acp, amos, server, work):
    server.say(acp().shell("touch unwanted"), "I could not.")
    done = amos("run", "--json", "Go.")
    last = json_lines(done.stdout)[-1]
    assert (done.returncode, last["status"], last["text"]) == (3, "blocked", "I could not.")
    assert last["cost"] is None and last["usage"]["input"] is None and not (work / "unwanted").exists()


async def test_by_keyboard(acp, launch, server, work, monkeypatch):
    monkeypatch.setattr("amos_tui.ui.dialogs.approval.SETTLE_SECONDS", 0)
    server.say(acp().shell("touch wanted"), "It is there.")
    async with running(launch(base_url=None, model=None, interactive=True)) as screen:
        await screen.see("acp builds its own requests")
        await screen.enter("Make it.")
        await screen.see("runs touch wanted")
        await screen.press("enter")
        await screen.see("runtime acp")
        assert (work / "wanted").exists() and "context not reported" in screen.text.splitlines()[0]
