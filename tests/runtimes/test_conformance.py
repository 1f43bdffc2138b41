"""What every runtime must do. The real harnesses are opt-in: see docs/testing.md."""

import asyncio
import json

import pytest

from amos_tui.addons.runtimes.feature import Runtimes
from amos_tui.commands.registry import execute
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import ModelReplied, Noticed, RunEnded, RunStarted
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import TextDelta
from amos_tui.store import evidence
from tests.runtimes.subjects import MOCKS, REAL
from tests.support.driving import logged, send, until
from tests.support.model_server import Say

pytestmark = pytest.mark.parametrize("subject", MOCKS + REAL, indirect=True)


async def needs(bench, capability):
    if (await bench.feature(Runtimes).runtime()).support(capability) == "unsupported":
        pytest.skip(f"it declares no {capability}")


async def test_two_turns_share_a_conversation_and_carry_the_pins(subject, start, server):
    bench = await start(pins=("Never touch the public API.",))
    server.say("First answer, in several pieces.", "Second answer.")
    first, second = await send(bench, "Remember the heron."), await send(bench, "Which bird?")
    assert (first.status, first.text) == ("done", "First answer, in several pieces.")
    assert (second.status, second.text) == ("done", "Second answer.")
    assert len(server.requests) == 2
    assert all("Never touch the public API." in request.text for request in server.requests)
    assert "Remember the heron." in server.requests[1].text and first.text in server.requests[1].text
    assert [event.message.text for event in await logged(bench, ModelReplied)] == [first.text, second.text]
    assert {event.runner for event in await logged(bench, RunStarted)} == {subject.name}
    assert [call.status for call in await logged(bench, CallEnded)] == ["completed"] * 2
    assert all("test-model" in event.model for event in await logged(bench, RunEnded))


async def test_a_tool_runs_once_and_leaves_evidence(subject, start, server, work):
    bench = await start(mode="auto")
    server.say(
        subject.shell("echo once >> made; echo plumage"), subject.shell("touch other; exit 3"), "Finished."
    )
    assert (await send(bench)).text == "Finished."
    assert (work / "made").read_text() == "once\n"
    good, bad = await logged(bench, ToolFinished)
    assert good.outcome.ok and "echo once" in good.summary and "plumage" in good.text
    assert (bad.outcome.status, bad.outcome.completion) == ("failed", "settled")
    assert await bench.store.read(evidence.last_number, bench.session.id) == bad.evidence == 2
    assert not bench.session.task.unresolved


async def test_what_a_command_did_here_is_undone(subject, start, server, work):
    if subject.service:
        pytest.skip("its commands run on another machine")
    (work / "only-copy").write_text("kept\n")
    bench = await start(mode="auto")
    server.say(subject.shell("mv only-copy moved; echo more >> moved"), "Finished.")
    await send(bench)
    await execute(bench, "/rewind 1 files --yes")
    assert (work / "only-copy").read_text() == "kept\n" and not (work / "moved").exists()
    await send(bench)
    assert "That changed: moved, only-copy" in server.requests[-1].text


async def test_approvals_come_to_the_user(subject, start, server, work, user):
    bench = await start()
    await needs(bench, "approvals")
    user.decisions = ["once", "deny"]
    server.say(subject.shell("touch wanted"), subject.shell("touch unwanted"))
    await send(bench)
    assert [approval.preview for approval in user.approvals] == ["touch wanted", "touch unwanted"]
    assert (work / "wanted").exists() and not (work / "unwanted").exists()
    outcomes = [event.outcome.label for event in await logged(bench, ToolFinished)]
    assert outcomes == ["done", "denied, not started"]


async def test_plan_mode_is_enforced_or_refused(subject, start, server, work, user):
    bench = await start(mode="plan")
    server.say(subject.shell("touch unwanted"))
    if (await bench.feature(Runtimes).runtime()).support("plan_mode") == "unsupported":
        with pytest.raises(UsageError, match="cannot be held to reading only"):
            await send(bench)
        assert not server.requests
    else:
        await send(bench)
        assert [event.outcome.status for event in await logged(bench, ToolFinished)] == ["denied"]
    assert not (work / "unwanted").exists() and not user.approvals


async def test_a_stopped_command_is_unknown_and_the_next_turn_works(subject, start, server, mid_command):
    bench = await start(mode="auto")
    running = await mid_command(bench, subject)
    await bench.runs.stop()
    assert (await running).status == "cancelled"
    assert [event.outcome.completion for event in await logged(bench, ToolFinished)] == ["unknown"]
    assert len(bench.session.task.unresolved) == 1
    assert not [event for event in await logged(bench, Noticed) if "did not confirm" in event.text]
    server.say("Still here.")
    assert (await send(bench, "Are you there?")).text == "Still here."
    assert "may or may not have taken effect" in server.requests[-1].text


async def test_a_stop_keeps_the_words_so_far(subject, start, server):
    bench, heard = await start(), []
    bench.channel.subscribe(lambda signal: isinstance(signal, TextDelta) and heard.append(signal.text))
    server.say(Say("and on, " * 3000, delay=0.02))
    running = asyncio.create_task(send(bench))
    await until(lambda: heard, 60)
    await bench.runs.stop()
    assert (await running).status == "cancelled"
    (reply,) = await logged(bench, ModelReplied)
    assert reply.partial and reply.message.text.startswith("and on,")


async def test_a_stop_takes_down_the_approval(subject, start, server, work, user):
    bench, asked = await start(), []
    await needs(bench, "approvals")

    async def never_answer(approval):
        asked.append(approval)
        await asyncio.Future()

    user.approve = never_answer
    server.say(subject.shell("touch unwanted"))
    running = asyncio.create_task(send(bench))
    await until(lambda: asked, 60)
    await bench.runs.stop()
    assert (await running).status == "cancelled" and not (work / "unwanted").exists()
    assert [event.outcome.completion for event in await logged(bench, ToolFinished)] == ["not_started"]


async def test_a_restart_resends_nothing_and_a_repeated_request_runs_nothing(subject, start, server, work):
    order = "/runtime run " + json.dumps({"input": "Count the herons.", "options": {"requestId": "count-1"}})
    bench = await start(mode="auto")
    server.say(subject.shell("echo once >> counted"), "Seven herons.")
    original = await execute(bench, order)
    await bench.__aexit__()

    bench = await start(mode="auto", resume=True)
    assert await execute(bench, order) == original and original.text == "Seven herons."
    with pytest.raises(UsageError, match="belongs to r1"):
        await execute(bench, order.replace("herons", "cranes"))
    if subject.name != "amos":
        await execute(bench, "/runtime resume")
    assert len(server.requests) == 2 and (work / "counted").read_text() == "once\n"
    assert (await send(bench, "How many?")).text == "Done."
    assert (
        server.requests[-1].text.count("Count the herons.") == 1
        and "Seven herons." in server.requests[-1].text
    )
    assert [event.message.text for event in await logged(bench, ModelReplied) if event.shown()] == [
        "Seven herons.",
        "Done.",
    ]


async def test_a_failing_model_fails_the_run_and_no_more(subject, start, server):
    bench = await start()
    server.otherwise = Say("No such thing here", status=400)
    failed = await send(bench)
    assert failed.status == "failed" and failed.reason
    server.otherwise = Say("Better.")
    assert (await send(bench)).text == "Better."


async def test_only_delete_deletes(subject, start, server):
    bench = await start()
    await send(bench, "Remember the heron.")
    if subject.name == "amos":
        with pytest.raises(UsageError, match="/session"):
            await execute(bench, "/runtime delete --yes")
        return
    reference = (await execute(bench, "/runtime reference")).text
    await execute(bench, "/runtime new")
    await send(bench, "A clean slate.")
    assert "heron" not in server.requests[-1].text
    await bench.__aexit__()

    bench = await start(runtime_resume=reference)
    await send(bench, "Which bird?")
    assert "heron" in server.requests[-1].text and "clean slate" not in server.requests[-1].text
    await execute(bench, "/runtime delete --yes")
    with pytest.raises(UsageError, match="no conversation of this store"):
        await execute(bench, f"/runtime resume {reference}")
    assert (await send(bench, "Start again.")).status == "done" and "heron" not in server.requests[-1].text
