"""Each API, through its SDK, against the strict server."""

import asyncio
import threading

import pytest

from amos_tui.schema.events.calls import CallEnded, RequestSent
from amos_tui.schema.events.conversation import ModelReplied
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import TextDelta
from amos_tui.store import requests
from tests.support.driving import logged, send
from tests.support.model_server import Say, call

pytestmark = pytest.mark.parametrize("api", ["chat", "responses", "messages"])


async def test_a_tool_turn_replays_its_reasoning(api, open_bench, server, work):
    (work / "a.txt").write_text("alpha\n")
    server.say(
        Say("Looking.", [("read_file", {"file_path": "a.txt"})], reasoning="I should read it"),
        "It says alpha.",
    )
    bench = await open_bench(api=api)
    result = await send(bench)
    assert (result.status, result.text) == ("done", "It says alpha.")
    assert "I should read it" in server.requests[1].text
    assert "1\talpha" in server.requests[1].text


async def test_each_request_extends_the_last_and_is_stored_exactly(api, open_bench, server):
    server.say(call("list_directory"), "One.", "Two.")
    bench = await open_bench(api=api)
    await send(bench, "first")
    await send(bench, "second")
    bodies = [request.body for request in server.requests]
    assert bodies[1].startswith(bodies[0][:-2]) and bodies[2].startswith(bodies[1][:-2])
    for sent, body in zip(await logged(bench, RequestSent), bodies, strict=True):
        assert (await bench.store.read(requests.rebuild, bench.session.id, sent.manifest)).body == body
        assert sent.manifest.size == len(body)


async def test_cached_input_counts_once(api, open_bench, server):
    server.say(Say("Hi.", input_tokens=10_000, cached=8000), Say("Hi.", usage=False))
    bench = await open_bench(api=api)
    await send(bench)
    await send(bench)
    counted, uncounted = await logged(bench, CallEnded)
    assert (counted.usage.input, counted.usage.cache_read) == (10_000, 8000)
    assert (uncounted.usage.input, uncounted.cost) == (None, None)


@pytest.mark.parametrize("broken", [{"cut_after": 3}, {"stream_error": True}])
async def test_a_broken_stream_is_retried_and_its_call_never_runs(api, broken, open_bench, server, work):
    server.say(
        Say("Half an answer, ", [("write_file", {"file_path": "x", "content": "y"})], **broken), "Whole."
    )
    bench = await open_bench(api=api, mode="auto")
    assert (await send(bench)).text == "Whole."
    assert not (work / "x").exists()
    assert [event.message.text for event in await logged(bench, ModelReplied)] == ["Whole."]
    assert [event.status for event in await logged(bench, CallEnded)] == ["failed", "completed"]


async def test_no_vendor_key_or_header_reaches_another_endpoint(api, open_bench, server, monkeypatch):
    for name in (
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
    ):
        monkeypatch.setenv(name, f"CANARY-{name}")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: CANARY")
    assert (await send(await open_bench(api=api))).status == "done"
    assert "CANARY" not in str(server.requests[0].headers)


async def test_a_wrong_key_is_explained_and_never_echoed(api, open_bench, server, monkeypatch):
    monkeypatch.setenv("AMOS_API_KEY", "sk-test-CANARY")
    server.key = "another"
    result = await send(await open_bench(api=api))
    assert "401" in result.reason and "Check the key" in result.reason and "CANARY" not in result.reason
    assert len(server.requests) == 1


async def test_an_unknown_model_is_named(api, open_bench, server):
    server.say(Say("The model `test-model` does not exist", status=404))
    assert "Check the model name test-model" in (await send(await open_bench(api=api))).reason


async def test_an_unreachable_server_is_named(api, open_bench, server):
    server.shutdown()
    server.server_close()
    result = await send(await open_bench(api=api))
    assert f"Cannot reach 127.0.0.1:{server.server_port}" in result.reason


async def test_malformed_calls_get_errors_and_a_valid_history(api, open_bench, server):
    calls = [
        ("read_file", '{"file_path": "a', ""),
        ("no_such_tool", {}, "same"),
        ("glob", {"sort": "*"}, "same"),
    ]
    server.say(Say(calls=calls), "Sorry.")
    bench = await open_bench(api=api)
    assert (await send(bench)).status == "done"
    broken, unknown, wrong = await logged(bench, ToolFinished)
    assert "not a complete JSON object" in broken.text
    assert "Unknown tool" in unknown.text
    assert "pattern: Field required" in wrong.text
    assert {event.outcome.completion for event in (broken, unknown, wrong)} == {"not_started"}


async def test_a_call_from_a_reply_that_hit_the_cap_never_runs(api, open_bench, server, work):
    server.say(Say("So", [("write_file", {"file_path": "x", "content": ""})], finish="length"))
    bench = await open_bench(api=api, mode="auto")
    assert (await send(bench)).status == "limit"
    assert (await send(bench)).status == "done"
    assert not (work / "x").exists()


async def test_reasoning_goes_only_to_its_owner(api, open_bench, server):
    server.say(Say(calls=[("list_directory", {})], reasoning="private thought"), "One.")
    bench = await open_bench(api=api)
    await send(bench)
    bench.connectors.chosen_model = "other-model"
    await send(bench)
    bench.connectors.chosen_model = "test-model"
    await send(bench)
    assert ["private thought" in request.text for request in server.requests] == [False, True, False, True]


async def test_folding_keeps_reasoning_valid(api, open_bench, server, work):
    (work / "big").write_text("some words here\n" * 150)
    server.say(
        *[Say(calls=[("read_file", {"file_path": "big", "offset": n})], reasoning="hm") for n in range(1, 16)]
    )
    bench = await open_bench(api=api, context_window=8192)
    assert (await send(bench)).status == "done"
    assert "[folded]" in server.requests[-1].text


async def test_stopping_keeps_the_partial_answer(api, open_bench, server):
    server.say(Say("The first half", hold=(release := threading.Event())))
    bench = await open_bench(api=api)
    heard, spoken = [], asyncio.Event()
    bench.channel.subscribe(
        lambda s: (
            isinstance(s, TextDelta)
            and (heard.append(s.text), "".join(heard).endswith("half") and spoken.set())
        )
    )
    running = asyncio.create_task(send(bench))
    await spoken.wait()
    await bench.runs.stop()
    release.set()
    assert (await running).status == "cancelled"
    (reply,) = await logged(bench, ModelReplied)
    assert (reply.message.text, reply.partial) == ("The first half", True)
    assert (await send(bench)).status == "done"
