"""What must hold however a run is started. The real harnesses are opt-in: see docs/testing.md."""

import asyncio
import time
from contextlib import ExitStack

import pytest

from amos_tui import api
from amos_tui.commands.registry import execute
from amos_tui.evidence.reading import read_bytes
from amos_tui.masking.secret_files import find_secret_files
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.conversation import RunEnded, RunStarted, UserSaid
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.live import Changed
from amos_tui.schema.messages import Prompt
from amos_tui.store import evidence
from amos_tui.wiring import new_workbench
from amos_tui.workbench.features import env_secrets
from amos_tui.workbench.features.user_shell import UserShell
from tests.runtimes.subjects import MOCKS, REAL, make_subject
from tests.support.driving import logged, send, until
from tests.support.model_server import call
from tests.support.records import readable_bytes
from tests.workers import making

AGENTS = [*MOCKS, *REAL]  # each takes the user's prompts; "amos" is our own loop
RUNS = [*AGENTS, "routine", "worker"]
ACTIONS = ["!command", "check"]
SECRET = "hunter2-Zq81xKw93LmPv"


@pytest.fixture
def runner(request, open_bench, server, work, home, monkeypatch):
    """Opens a workbench, and gives it with a function that passes some words through this kind of runner."""
    kind = request.param

    async def opened(**given):
        bench = await open_bench(base_url=None, model=None, mode="auto", **given)

        async def run(words):
            if kind == "routine":
                (work / "r.toml").write_text('params.w = {}\ntasks = [{name = "t", prompt = "{{param.w}}"}]')
                await execute(bench, f"/routine run r.toml 'w={words}'")
            elif kind == "worker":
                await making.run(bench, making.write(work), words, model="test-model")
            elif kind == "!command":
                await bench.feature(UserShell).run(f"!{words}")
            elif kind == "check":
                bench.settings.save({"loop.check": words})
                await send(bench)
            else:
                await send(bench, words)

        return bench, run

    with ExitStack() as stack:
        make_subject(kind if kind in AGENTS else "amos", server, work, stack, monkeypatch).configure(home)
        yield opened


@pytest.fixture
def nested_secret(work, monkeypatch):
    """In a `.env` that takes a while to find, as in a large repository."""
    (work / "api").mkdir()
    (work / "api" / ".env").write_text(f"DB_PASSWORD={SECRET}\n")
    monkeypatch.setattr(
        env_secrets, "find_secret_files", lambda root: time.sleep(0.5) or find_secret_files(root)
    )


def stored(home):
    return b"".join(readable_bytes(path) for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("runner", [*RUNS, "check"], indirect=True)
async def test_a_trusted_script_that_has_changed_stops_the_run(runner, server, work):
    (work / ".amos").mkdir()
    (work / ".amos" / "config.toml").write_text('[loop]\ncheck = "sh check.sh"\n')
    (work / "check.sh").write_text("true\n")
    _, run = await runner(trust=True)
    (work / "check.sh").write_text("touch unapproved\n")
    with pytest.raises(UsageError, match=r"check\.sh, and you have not trusted it"):
        await run("Go.")
    assert not server.requests and not (work / "unapproved").exists()


@pytest.mark.parametrize("runner", RUNS, indirect=True)
async def test_a_nested_secret_is_neither_sent_nor_stored(runner, nested_secret, server, home):
    _, run = await runner()
    await run(f"Why does {SECRET} fail?")
    assert any("Why does" in request.text for request in server.requests)
    assert not any(SECRET in request.text for request in server.requests)
    assert SECRET.encode() not in stored(home)


@pytest.mark.parametrize("runner", ACTIONS, indirect=True)
async def test_a_nested_secret_is_masked_in_output(runner, nested_secret, home):
    bench, run = await runner()
    await run("cat api/.env")
    (finished,) = await logged(bench, ToolFinished)
    assert "DB_PASSWORD=" in finished.text and SECRET not in finished.text
    assert SECRET.encode() not in stored(home)


@pytest.mark.parametrize("runner", ["amos", "acp", *ACTIONS], indirect=True)
@pytest.mark.parametrize("show", ["cd new && cat .env", "grep -r PASSWORD new"])
async def test_a_secret_that_appears_after_launch_is_masked(runner, request, show, server, work, home):
    bench, run = await runner()
    await run("true")
    (work / "new").mkdir()
    (work / "new" / ".env").write_text(f"DB_PASSWORD={SECRET}\n")
    if request.node.callspec.params["runner"] not in ACTIONS:
        server.say(call("bash", command=show), "Seen.")
    await run(show)
    assert any("DB_PASSWORD=[masked" in event.text for event in await logged(bench, ToolFinished))
    assert SECRET.encode() not in stored(home)


async def test_the_python_api_masks_a_nested_secret(nested_secret, server, work):
    async with api.Runner(base_url=server.url, model="test-model", workspace=work) as runner:
        await runner.run(api.load(making.write(work)), f"Why does {SECRET} fail?")
    assert "Why does [masked:DB_PASSWORD] fail?" in server.requests[0].text


@pytest.mark.parametrize("runner", [*ACTIONS, "routine"], indirect=True)
async def test_a_stopped_command_keeps_its_output(runner, request, work):
    bench, run = await runner()
    command = "echo so-$((1+1))-far; sleep 0.2; touch begun; sleep 60"
    if request.node.callspec.id == "routine":
        step = f'before = [{{name = "s", tool = "bash", args.command = "{command}"}}]'
        (work / "r.toml").write_text(f'{step}\ntasks = [{{name = "t", prompt = "Go."}}]')
        running = asyncio.create_task(execute(bench, "/routine run r.toml"))
    else:
        running = asyncio.create_task(run(command))
    await until((work / "begun").exists)
    await bench.runs.stop()
    await running
    (record,) = await bench.store.read(evidence.recent, bench.session.id, 5)
    assert record.outcome.label == "stopped waiting, outcome unknown"
    assert b"so-2-far" in await read_bytes(bench.store, record)


@pytest.mark.parametrize("runner", RUNS + ACTIONS, indirect=True)
async def test_a_listener_that_raises_leaves_the_log_whole_and_writable(runner, listener_faults):
    bench, run = await runner()
    unsubscribe = bench.channel.subscribe(lambda signal: 1 / 0)
    for _ in range(2):
        await run("true")
    unsubscribe()
    assert listener_faults
    listener_faults.clear()
    assert not bench.session.state.running and not bench.session.state.started_tools
    begun, ended = await logged(bench, RunStarted, ToolStarted), await logged(bench, RunEnded, ToolFinished)
    assert len(begun) == len(ended) > 0
    assert all(event.status == "done" for event in ended if isinstance(event, RunEnded))


@pytest.mark.parametrize("runner", AGENTS, indirect=True)
async def test_the_queue_is_drained_in_one_order(runner):
    bench, run = await runner()

    def queue_at_the_end(signal):
        if signal == Changed(topic="busy") and not bench.runs.busy:
            unsubscribe()
            for text, steers in (("later", False), ("now", True), ("last", False)):
                bench.runs.enqueue(Prompt(text=text), steers=steers)

    unsubscribe = bench.channel.subscribe(queue_at_the_end)
    await run("first")
    assert [event.text for event in await logged(bench, UserSaid)] == ["first", "now", "later", "last"]


async def test_two_sessions_run_at_once_on_what_the_process_shares(bench, launch, user, server):
    server.otherwise = lambda request: "one" if "heron" in request.text else "two"
    async with new_workbench(launch(mode="plan"), user, shared=bench.shared) as other:
        results = await asyncio.gather(send(bench, "heron"), send(other, "crane"))
        assert [result.text for result in results] == ["one", "two"]
        assert other.store is bench.store and other.session.id != bench.session.id
        assert (bench.permissions.mode, other.permissions.mode) == ("ask", "plan")
    assert (await send(bench, "again")).text == "one"
