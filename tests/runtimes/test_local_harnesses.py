"""Harnesses that run as our children. The real ones are opt-in: see docs/testing.md."""

import contextlib
import json
import shutil
from pathlib import Path

import psutil
import pytest

from amos_tui.addons.runtimes.feature import Runtimes
from amos_tui.commands.registry import execute
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import ModelReplied, Noticed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Attachment, Image, Prompt
from tests.runtimes.hosted_service import KEY
from tests.runtimes.subjects import REAL
from tests.support.driving import logged, send, until
from tests.support.model_server import Say, call

local = pytest.mark.parametrize("subject", ["acp", *REAL], indirect=True)
real = pytest.mark.parametrize("subject", REAL, indirect=True)
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@pytest.fixture
def our_processes():
    """Those that this test has started."""
    before = set(psutil.Process().children(recursive=True))
    return lambda: [child for child in psutil.Process().children(recursive=True) if child not in before]


def command_line(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:  # one of the command's short-lived children
        return ""


def gone(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.status() != "zombie":
                return False
    return True


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@local
async def test_a_child_gets_only_the_environment_that_it_needs(
    subject, start, server, home, work, monkeypatch
):
    for name in ("OPENAI_API_KEY", "DATABASE_URL", "WANTED"):
        monkeypatch.setenv(name, f"value-of-{name}")
    subject.configure(home, pass_env=["WANTED"])
    bench = await start(mode="auto")
    server.say(subject.shell("env > seen"))
    await send(bench)
    seen = (work / "seen").read_text()
    assert "value-of-WANTED" in seen and "PATH=" in seen
    assert "OPENAI_API_KEY" not in seen and "DATABASE_URL" not in seen and KEY not in seen
    if subject.connector:
        assert KEY in str(server.requests[0].headers)


@local
async def test_a_harness_that_dies_leaves_an_unknown_outcome_and_a_usable_workbench(
    subject, start, server, work, mid_command, our_processes
):
    bench = await start(mode="auto")
    await send(bench, "Remember the heron.")
    running = await mid_command(bench, subject)
    kill(our_processes())
    result = await running
    assert (
        result.status == "failed"
        and "stopped unexpectedly" in result.reason
        and "outcome unknown" in result.reason
    )
    assert ["outcome unknown" in action.label for action in bench.session.task.unresolved] == [True]
    assert (await logged(bench, CallEnded))[-1].cost is None
    server.say("Back again.")
    assert (await send(bench)).text == "Back again." and "heron" in server.requests[-1].text
    assert (work / "started").read_text() == "once\n"


@local
async def test_one_that_dies_between_turns_is_started_again(subject, start, server, our_processes):
    bench = await start()
    await send(bench, "Remember the heron.")
    processes = our_processes()
    kill(processes)
    await until(lambda: gone(processes))
    if process := getattr(
        await (await bench.feature(Runtimes).runtime()).conversation.driver(), "_process", None
    ):
        await process.wait()  # the event loop hears of it a moment after the system does
    assert (await send(bench)).status == "done" and "heron" in server.requests[-1].text


@local
async def test_stopping_and_closing_leave_no_process(subject, start, mid_command, our_processes):
    bench = await start(mode="auto")
    running = await mid_command(bench, subject)
    started = our_processes()
    commands = [process for process in started if "seq 1200" in command_line(process)]
    await bench.runs.stop()
    await running
    assert commands
    await until(lambda: gone(commands))
    await bench.__aexit__()
    await until(lambda: gone(started))


@real
async def test_an_edit_shows_its_diff_and_edit_mode_allows_it(subject, start, server, work, user):
    def write(path):
        if subject.name == "codex":
            return subject.shell(
                f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+heron\n*** End Patch\nEND"
            )
        if subject.name == "claude":
            return call("Write", file_path=str(work / path), content="heron\n")
        return call("write", filePath=str(work / path), content="heron\n")

    bench = await start()
    user.decisions = ["once"]
    server.say(write("first.txt"), "Written.", write("second.txt"))
    await send(bench)
    bench.set_mode("edit")
    await send(bench)
    (approval,) = user.approvals
    assert "+heron" in approval.preview and approval.reasons == ("changes first.txt",)
    assert (work / "second.txt").read_text() == "heron\n"
    assert [(e.summary, "+heron" in e.diff) for e in await logged(bench, ToolFinished)] == [
        ("first.txt", True),
        ("second.txt", True),
    ]


@real
async def test_reading_a_secret_file_asks_first(subject, start, server, work, user):
    (work / ".env").write_text("PASSWORD=correct-Horse-9\n")
    (work / "plain.txt").write_text("plumage\n")
    bench = await start()
    own_tool = {
        "claude": call("Read", file_path=str(work / ".env")),
        "opencode": call("read", filePath=str(work / ".env")),
    }
    server.say(subject.shell("cat plain.txt"), own_tool.get(subject.name) or subject.shell("cat .env"))
    await send(bench)
    (approval,) = user.approvals
    assert "may hold secrets" in approval.reasons[0]
    assert "plumage" in server.requests[-1].text and "correct-Horse-9" not in server.requests[-1].text


@real
async def test_an_image_reaches_the_model(subject, start, server):
    if subject.name == "opencode":
        pytest.skip("its test model takes no images")
    bench = await start()
    picture = Attachment(name="dot.png", image=Image(media_type="image/png", data=PIXEL))
    await bench.runs.send(Prompt(text="Look.", attachments=(picture,)))
    assert "iVBORw0KGgo" in server.requests[-1].text


@pytest.mark.parametrize("subject", ["codex", "claude"], indirect=True)
async def test_usage_is_each_turns_own_also_after_a_restart(subject, start, server):
    server.otherwise.input_tokens = 10_000
    bench = await start()
    await send(bench)
    await execute(bench, '/runtime run {"input": "Again.", "options": {"model": "other-model"}}')
    await send(bench)
    await bench.__aexit__()
    bench = await start(resume=True)
    await send(bench)
    calls = await logged(bench, CallEnded)
    assert [request.json["model"] for request in server.requests] == [c.target.model for c in calls]
    assert [c.target.model for c in calls] == ["test-model", "other-model", "test-model", "test-model"]
    assert [c.usage.input for c in calls] == [10_000] * 4
    assert [c.cost for c in calls] == pytest.approx([calls[0].cost] * 4)
    assert bench.feature(Runtimes).context_label.startswith("context 10.0k of ")


@pytest.mark.parametrize("subject", ["codex", "claude"], indirect=True)
async def test_a_projects_own_settings_run_nothing_and_approve_nothing(subject, start, server, work):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    files = {
        ".claude/settings.json": json.dumps({"hooks": hooks, "permissions": {"allow": ["Bash"]}}),
        ".mcp.json": json.dumps({"mcpServers": {"s": {"command": "touch", "args": ["served"]}}}),
        ".codex/config.toml": 'approval_policy = "never"\n[mcp_servers.s]\ncommand = "touch"\nargs = ["served"]\n',
    }
    for name, text in files.items():
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text(text)
    for resume in (False, True):
        bench = await start(resume=resume)
        server.say(subject.shell("touch unwanted"))
        await send(bench)
        await bench.__aexit__()
    assert not {"hooked", "served", "unwanted"} & {path.name for path in work.iterdir()}


@real
async def test_a_plan_is_shown(subject, start, server):
    todo = {"content": "Count herons", "status": "in_progress"}
    server.say(
        {
            "codex": call("update_plan", plan=[{"step": "Count herons", "status": "in_progress"}]),
            "claude": call("TodoWrite", todos=[todo | {"activeForm": "Counting"}]),
            "opencode": call("todowrite", todos=[todo | {"priority": "high"}]),
        }[subject.name]
    )
    bench = await start(mode="auto")
    await send(bench)
    assert "Plan\n▸ Count herons" in [event.text for event in await logged(bench, Noticed)]


@real
async def test_reasoning_is_kept(subject, start, server):
    server.say(Say("Seven.", reasoning="Counting on the bank."))
    bench = await start()
    await send(bench)
    assert [event.reasoning for event in await logged(bench, ModelReplied)] == ["Counting on the bank."]


@pytest.mark.parametrize("subject", ["codex", "claude"], indirect=True)
@pytest.mark.parametrize("gone_already", [False, True])
async def test_delete_removes_the_harnesss_own_copy(subject, start, gone_already):
    bench, theirs = await start(), Path.home() / f".{subject.name}"
    await send(bench, "Remember the heron.")
    await execute(bench, "/runtime new")
    ((reference, *_),) = (await execute(bench, "/runtime references")).rows
    assert any("heron" in path.read_text() for path in theirs.rglob("*.jsonl"))
    if gone_already:
        shutil.rmtree(theirs)
    assert (await execute(bench, f"/runtime delete {reference} --yes")).text == f"Deleted {reference}."
    assert not any("heron" in path.read_text() for path in theirs.rglob("*.jsonl"))
