"""Replies as vendors really send them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.providers.think_tags import TaggedText
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.live import TextDelta
from tests.providers.vendor_servers import deltas
from tests.support import dialects
from tests.support.driving import logged, send
from tests.support.model_server import Say

APIS = ["chat", "responses", "messages"]


@pytest.mark.parametrize(
    "finish", ["network_error", "abort", "function_call_filter: MALFORMED_FUNCTION_CALL"]
)
async def test_a_finish_reason_that_means_failure_is_tried_again(finish, bench, server):
    server.say(Say("The fix is to", finish=finish), "Whole.")
    assert (await send(bench)).text == "Whole." and finish in (await logged(bench, Noticed))[0].text


@pytest.mark.parametrize("api", ["chat", "messages"])
@pytest.mark.parametrize(
    ("finish", "words"), [("sensitive", "refused"), ("model_context_window_exceeded", "--context-window")]
)
async def test_a_filtered_or_overflowing_reply_is_no_answer(api, finish, words, open_bench, server):
    server.say(Say("The fix is to", finish=finish))
    result = await send(await open_bench(api=api))
    assert result.status == "failed" and words in result.reason


@pytest.mark.parametrize(
    ("say", "requests"), [(Say("Hi."), 1), (Say("Hi.", cut_after=99), 4), (Say("Hi.", usage=False), 4)]
)
async def test_without_a_finish_reason_a_stream_needs_its_usage_and_its_end(say, requests, bench, server):
    server.edit_events = lambda _, events: (
        e for e, _, choice in deltas(events) if not choice.get("finish_reason")
    )
    server.otherwise = say
    assert ((await send(bench)).status == "done", len(server.requests)) == (requests == 1, requests)


class Sink:
    text = reasoning = ""

    def add_text(self, delta):
        self.text += delta

    def add_reasoning(self, delta):
        self.reasoning += delta


@given(st.integers(1, 30))
@pytest.mark.parametrize(
    ("written", "reasoning", "answer"),
    [
        ("\n<think>a < b</t</think>\n\nYes <think>x</think>", "a < b</t", "Yes <think>x</think>"),
        ("<think>never closed</", "never closed</", ""),
        ("hm\n</think>\n\nYes", "hm\n", "Yes"),
        *((text, "", text) for text in ("<thi", " <table>", "[T]", "Use `</think>`", "```\n</think>\n```")),
    ],
)
def test_think_tags_are_reasoning_however_they_are_cut(written, reasoning, answer, size):
    tagged = TaggedText(sink := Sink())
    for start in range(0, len(written), size):
        tagged.add(written[start : start + size])
    assert (tagged.finish(), sink.reasoning) == (answer, reasoning)


async def test_tagged_reasoning_goes_back_with_its_call_and_is_no_part_of_the_answer(on, server):
    server.say(Say("<think>look</think>", [("list_directory", {})]), "<think>so</think>\n\nEmpty.")
    assert (await send(await on("minimax"))).text == "Empty."
    assert server.requests[1].messages[2]["content"].startswith("<think>look</think>")


@pytest.mark.parametrize("api", APIS)
async def test_an_emoji_that_is_cut_in_two_is_whole_everywhere(api, open_bench, server, work, monkeypatch):
    monkeypatch.setattr(dialects, "PIECE", 1)
    cut, shown = "ok \ud83d\ude00", []
    server.say(
        Say(cut, [("write_file", f'{{"file_path": "a", "content": "{cut}"}}')], reasoning="hm"),
        Say(cut, reasoning=""),
    )
    bench = await open_bench(api=api, mode="auto")
    bench.channel.subscribe(
        lambda signal: isinstance(signal, TextDelta) and shown.append(signal.text.encode())
    )
    assert (await send(bench)).text == (work / "a").read_text() == "ok 😀"
    assert b"".join(shown).decode() == "ok 😀" * 2


@pytest.mark.parametrize("api", APIS)
async def test_a_call_that_arrives_twice_runs_once(api, open_bench, server, work):
    one, other = (("bash", {"command": f"echo {word} >> log"}, "call_1") for word in ("a", "b"))
    server.say(Say(calls=[one, one, other], reasoning="hm"))
    assert (await send(await open_bench(api=api, mode="auto"))).status == "done"
    assert (work / "log").read_text() == "a\nb\n"


async def test_an_empty_reply_is_asked_for_once_more(bench, server):
    server.say("", "Here.", "", "")
    assert (await send(bench)).text == "Here." and "empty reply" in (await send(bench)).reason
    assert len(server.requests) == 4


async def test_kimis_cached_tokens_are_counted(on, server):
    server.say(Say("Hi.", input_tokens=1000, cached=900))
    await send(bench := await on("moonshot"))
    assert (await logged(bench, CallEnded))[0].usage.cache_read == 900


@pytest.mark.parametrize(
    ("vendor", "reported"), [("openrouter", {"cost": 0.25}), ("grok", {"cost_in_usd_ticks": 25 * 10**8})]
)
async def test_a_cost_on_responses_is_booked(vendor, reported, open_bench, home, server):
    def priced(request, events):
        for event in events:
            (event.get("response", {}).get("usage") or {}).update(reported)
            yield event

    server.edit_events = priced
    (home / "config.toml").write_text(
        f'[connectors.c]\nvendor="{vendor}"\napi="responses"\nbase_url="{server.url}"'
    )
    await send(bench := await open_bench(base_url=None))
    assert (await logged(bench, CallEnded))[0].cost == 0.25


async def test_a_refusal_and_a_routers_error_say_why(open_bench, server):
    def explained(request, events):
        for event in events:
            event.get("delta", {}).update({"stop_details": {"explanation": "It looks like malware."}})
            yield event

    server.edit_events = explained
    behind = {"metadata": {"provider_name": "Acme", "raw": "temperature is too high"}}
    server.say(Say("I", finish="refusal"), Say("Provider returned error", status=400, error=behind))
    bench = await open_bench(api="messages")
    assert "It looks like malware." in (await send(bench)).reason
    assert "Acme said: temperature is too high" in (await send(bench)).reason


@pytest.mark.parametrize(
    ("vendor", "effort", "cap"),
    [
        ("groq", None, 16_384),
        ("anthropic", None, 32_000),
        ("anthropic", "high", 64_000),
        ("anthropic", "max", 128_000),
        ("google", None, None),
    ],
)
async def test_the_output_cap_fits_the_vendor_and_the_effort(vendor, effort, cap, on, server):
    await send(await on(vendor, **({"effort": effort} if effort else {})))
    assert server.requests[0].json.get("max_tokens") == cap
