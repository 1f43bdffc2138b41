"""Waiting for a server that is busy."""

import asyncio
import time

import pytest

from amos_tui.agent import retries
from amos_tui.providers.failures import rejected
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.live import Activity
from tests.providers.vendor_servers import connect
from tests.support.driving import logged, send, until
from tests.support.model_server import Say

APIS = ["chat", "responses", "messages"]


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(retries, "PATIENCE_SECONDS", 600)
    monkeypatch.setattr(retries, "LONGEST_BACKOFF_SECONDS", 0.02)


@pytest.mark.parametrize("api", APIS)
async def test_an_overload_is_waited_out_with_one_notice(api, open_bench, server, patient):
    server.say(
        *[Say("Overloaded", status=status) for status in (529, 503, 429) * 3],
        Say("Ha", stream_error=True),
        "Here.",
    )
    bench = await open_bench(api=api)
    assert (await send(bench)).text == "Here." and len(await logged(bench, CallEnded)) == 11
    assert ["for up to 10 min" in notice.text for notice in await logged(bench, Noticed)] == [True]


@pytest.mark.parametrize(
    ("say", "requests", "words"),
    [
        (Say("template bug", status=500), 4, "template bug"),
        (Say("Come back tomorrow", status=429, headers={"Retry-After": "7200"}), 1, "a wait of 7,200 s"),
        (Say("Insufficient balance or no resource package", status=429), 1, "Add credit"),
        (Say("Request too large for m on tokens per min", status=429), 1, "allowance for a minute"),
    ],
)
async def test_what_waiting_will_not_mend_ends_soon(say, requests, words, bench, server, patient):
    server.otherwise = say
    assert words in (await send(bench)).reason and len(server.requests) == requests


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ([{"error": {"message": "Quota", "details": [{"retryDelay": "34s"}]}}], 34),
        ({"message": "Rate limit reached. Please try again in 1m26.5s. Visit"}, 86.5),
        ({"message": "Please try again in 250ms."}, 0.25),
        ({"message": "Please retry after 60 seconds. Please go here"}, 60),
        ({"message": "Please retry in 2 minutes"}, 120),
        ({"message": "Please try again in a moment."}, None),
    ],
)
async def test_a_delay_in_the_body_is_read(body, seconds, bench):
    assert rejected(bench.connectors.active(), 429, body, {}).retry_after == seconds


async def test_the_wait_counts_down_and_a_stop_ends_it(bench, server, patient):
    server.say(Say("Please try again in 90s.", status=429))
    waits = []
    bench.channel.subscribe(
        lambda signal: isinstance(signal, Activity) and signal.until and waits.append(signal)
    )
    sending = asyncio.create_task(send(bench))
    await until(lambda: waits)
    assert waits[0].until - time.monotonic() == pytest.approx(90, abs=10)
    await bench.runs.stop()
    await asyncio.wait([sending])
    assert (await send(bench)).text == "Done." and len(server.requests) == 2


async def test_a_fallback_takes_over_without_the_wait(open_bench, home, server, patient):
    server.otherwise = Say("Please try again in 90s.", status=429)
    routing = {
        "routes": {"backup": {"connector": "custom", "model": "other"}},
        "fallbacks": {"default": ["backup"]},
    }
    connect(home, {"custom": server}, routing=routing)
    server.say(server.otherwise, "From the other.")
    assert (await send(await open_bench(base_url=None))).text == "From the other."
    assert [request.json["model"] for request in server.requests] == ["test-model", "other"]


async def test_a_local_server_that_is_loading_its_model_is_waited_for(open_bench, server, patient):
    answers = [(503, {"error": {"message": "Loading model"}})] * 5
    server.routes["/v1/models"] = lambda *_: answers.pop() if answers else (200, {"data": [{"id": "slow"}]})
    assert (await send(await open_bench(model=None))).status == "done" and server.requests[0].json[
        "model"
    ] == "slow"
