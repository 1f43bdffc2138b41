"""Every vendor, against a server that enforces its quirks."""

import json
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from amos_tui.commands.registry import execute
from amos_tui.config.vendors import vendors
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import ModelReplied, Noticed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Message, ToolCall, ToolSchema
from amos_tui.schema.models import ModelRequest
from tests.providers.vendor_servers import QUIRKS, SKIP_SIGNATURE, connect, imitate
from tests.support.driving import logged, send
from tests.support.model_server import Handler, ModelServer, Say


def test_every_vendor_has_a_server():
    assert QUIRKS.keys() == vendors().keys()


async def test_one_conversation_moves_through_every_vendor_and_back(open_bench, home, work, aws_login):
    (work / "a.txt").write_text("alpha\n")
    with ExitStack() as stack:
        servers = {vendor: imitate(stack.enter_context(ModelServer()), vendor) for vendor in QUIRKS}
        connect(home, servers)
        bench = await open_bench(base_url=None, model=None, context_window=100_000)
        for vendor in [*servers, "google", "anthropic", "openai"]:
            calls = [("read_file", {"file_path": "a.txt"}), ("glob", {"pattern": "*.txt"})]
            servers[vendor].say(Say("Looking.", calls, reasoning=f"<{vendor} thinks>"), f"{vendor} is done.")
            await execute(bench, f"/connector use {vendor} {vendors()[vendor].default_model or 'local'}")
            result = await send(bench, f"Your turn, {vendor}.")
            assert (result.status, result.text, result.reason) == ("done", f"{vendor} is done.", "")
    assert [event.outcome.ok for event in await logged(bench, ToolFinished)] == [True] * 2 * (
        len(servers) + 3
    )
    for vendor, server in servers.items():
        last = server.requests[-1].text
        assert server.rejections == [] and "openai is done." in last
        assert {other for other in servers if f"<{other} thinks>" in last} <= {vendor}
        assert (f"<{vendor} thinks>" in last) == (vendor not in ("google", "google-vertex", "perplexity"))
    gemini = servers["google"].requests[-1].text
    assert (gemini.count("signed for"), gemini.count(SKIP_SIGNATURE)) == (2, len(servers) - 1)


@pytest.mark.parametrize("vendor", ["google", "perplexity"])
async def test_a_silent_call_and_every_built_in_tool_are_taken(vendor, on, server):
    bench = await on(vendor)
    names = list(bench.all_tools())
    server.say(Say(calls=[("load_tools", {"names": names}, "signed_1")]), "Done.")
    assert (await send(bench)).text == "Done." and "store_set" in server.requests[1].tool_names


async def test_mistral_gets_a_valid_history_when_a_prompt_follows_a_result(on, server):
    server.say(Say(calls=[("list_directory", {})], reasoning="hm"), Say("no", status=400), "Fine.")
    bench = await on("mistral")
    assert (await send(bench)).status == "failed"
    assert (await send(bench)).text == "Fine."
    assert (await logged(bench, ModelReplied))[0].reasoning == "hm"


@pytest.mark.parametrize(
    ("vendor", "cost"),
    [
        ("openai", (2000 * 10 + 8000 * 1 + 1 * 50) / 1e6),
        ("anthropic", (2000 * 4 + 8000 * 0.2 + 1 * 20) / 1e6),
        ("groq", (2000 * 0.33 + 8000 * 0.17 + 1 * 0.71) / 1e6),
        ("openrouter", 0.0125),
        ("perplexity", 0.0075),
        ("ollama", 0),
        ("custom", None),
    ],
)
async def test_cached_input_is_priced_once_at_its_own_rate(vendor, cost, on, server):
    server.say(Say("Hi.", input_tokens=10_000, cached=8000))
    bench = await on(vendor, None if vendors()[vendor].models else "local")
    await send(bench)
    (call,) = await logged(bench, CallEnded)
    assert (call.usage.input, call.usage.cache_read, call.cost) == (10_000, 8000, pytest.approx(cost))


async def test_a_price_of_the_users_outranks_the_list(on, server):
    server.say(Say("Hi.", input_tokens=10_000, cached=8000))
    bench = await on("deepseek")
    bench.settings.save(
        {
            ("connectors", "deepseek", "prices"): {
                "deepseek-v4-pro": {"input": 2, "output": 1000, "cache_read": 1}
            }
        }
    )
    await send(bench)
    assert (await logged(bench, CallEnded))[0].cost == pytest.approx(0.013)
    assert bench.providers.cache_prices(bench.connectors.active()) == (0.5, 1)


async def test_thinking_that_is_counted_apart_is_still_output(on):
    bench = await on("google")
    await send(bench)
    usage = (await logged(bench, CallEnded))[0].usage
    assert (usage.output, usage.reasoning) == (102, 100)


@pytest.mark.parametrize(("vendor", "field"), [("openai", "max_output_tokens"), ("anthropic", "max_tokens")])
async def test_an_output_cap_stays_within_the_models_and_reasoning_is_shown_unasked(
    vendor, field, on, server
):
    bench = await on(vendor, max_output_tokens=400_000)
    await send(bench)
    body = server.requests[0].json
    assert body[field] == 128_000 and "effort" not in json.dumps(
        body.get("reasoning", body.get("output_config"))
    )
    assert body.get("reasoning") == {"summary": "auto"} or body["thinking"]["display"] == "summarized"


async def test_astra_is_never_sent_more_than_its_input_limit(on):
    bench = await on("openai")
    assert bench.connectors.active().model == "gpt-6-astra"
    assert 800_000 < bench.spec().budget(bench.session).capacity <= 922_000


@pytest.mark.parametrize(
    ("vendor", "sent"),
    [
        ("openai", '"reasoning":{"effort":"high"'),
        ("anthropic", '"output_config":{"effort":"high"}'),
        ("openrouter", '"reasoning":{"effort":"high"}'),
        ("deepseek", '"reasoning_effort":"high"'),
    ],
)
async def test_an_effort_goes_in_each_vendors_field(vendor, sent, on, server):
    await send(await on(vendor, effort="high"))
    assert sent.encode() in server.requests[0].body


async def test_an_effort_that_the_model_lacks_stops_the_request(on, server):
    with pytest.raises(ConfigError, match="It takes low, high, max"):
        await send(await on("deepseek", effort="medium"))
    assert server.requests == []


async def test_an_account_without_summaries_gets_its_first_answer(on, server):
    server.say(Say("Your organization must be verified to generate reasoning summaries", status=400))
    bench = await on("openai")
    assert (await send(bench)).status == "done" and "reasoning" not in server.requests[1].json
    assert "now leaves them out" in (await logged(bench, Noticed))[0].text


async def test_groqs_errors_are_told_apart(on, server):
    too_large = "rate_limit_exceeded: please reduce the length of the messages"
    server.say(Say("tool_use_failed", status=400), *[Say(too_large, status=413)] * 2)
    result = await send(await on("groq"))
    assert "allowance for a minute" in result.reason and len(server.requests) == 3
    assert "max_tokens" not in server.requests[2].json  # the allowance counts it


async def test_too_many_tools_for_groq_are_refused_before_sending(on):
    bench = await on("groq")
    target = bench.connectors.active()
    tools = [ToolSchema(name=f"t{n}", description="", parameters={}) for n in range(129)]
    with pytest.raises(UsageError, match="at most 128 tools"):
        (await bench.providers.provider(target)).encode(
            ModelRequest(instructions="", messages=[], tools=tools), target
        )


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_arguments_that_only_python_reads_never_go_back(api, bench):
    target = replace(bench.connectors.active(), api=api)
    calls = tuple(
        ToolCall(id="x" * 200, name="t", arguments=bad) for bad in ('{"a": NaN}', '{"a": "\\ud83d"}')
    )
    request = ModelRequest(instructions="", messages=[Message(role="assistant", text="", calls=calls)])
    body = (await bench.providers.provider(target)).encode(request, target).body
    assert b"NaN" not in body and b"ud83d" not in body and b"x" * 65 not in body


async def test_the_content_decides_whether_a_turn_has_calls(bench, server):
    unnamed = [("list_directory", {}, ""), ("glob", {"pattern": "*"}, "")]
    server.say(Say(calls=unnamed, finish="stop"), Say("Finished.", finish="tool_calls"))
    assert (await send(bench)).text == "Finished."
    assert len({event.call_id for event in await logged(bench, ToolFinished)}) == 2


async def test_a_silent_stream_times_out(open_bench, server, monkeypatch):
    monkeypatch.setattr("amos_tui.providers.openai_sdk.SILENCE_SECONDS", 0.05)
    server.otherwise = Say("Slow.", delay=2)
    result = await send(await open_bench())
    assert result.status == "failed" and "went silent" in result.reason


async def test_a_prompt_that_the_server_cut_is_reported_with_both_figures(open_bench, server):
    server.say(Say("Hi.", input_tokens=4096))
    bench = await open_bench(context_window=32_768)
    await send(bench, "word " * 7000)
    (warning,) = await logged(bench, Noticed)
    assert "4,096" in warning.text and "OLLAMA_CONTEXT_LENGTH" in warning.text


WHOLE = {
    "chat": {
        "choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 900},
    },
    "responses": {
        "status": "completed",
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "Whole."}]}],
        "usage": {"input_tokens": 900},
    },
    "messages": {"content": [{"type": "text", "text": "Whole."}], "usage": {"input_tokens": 900}},
}


@pytest.mark.parametrize("api", WHOLE)
async def test_a_server_that_ignores_stream_is_understood(api, open_bench, server):
    answers = [WHOLE[api], {"status": "ok"}]

    class Unstreamed(Handler):
        def stream(self, *_):
            self.send_json(200, answers.pop(0))

    server.RequestHandlerClass = Unstreamed
    bench = await open_bench(api=api)
    assert (await send(bench)).text == "Whole."
    assert (await logged(bench, CallEnded))[0].usage.input == 900
    assert f"not of the `{api}` API" in (await send(bench)).reason


@pytest.mark.parametrize("api", WHOLE)
async def test_a_server_that_drops_its_connection_after_a_stream_costs_no_retry(api, open_bench, server):
    class OneStream(Handler):
        used = False

        def do_POST(self):
            self.close_connection, self.used = self.used, True
            if not self.close_connection:
                super().do_POST()

    server.RequestHandlerClass = OneStream
    server.say(Say(calls=[("list_directory", {})]))
    bench = await open_bench(api=api)
    await send(bench)
    assert [call.status for call in await logged(bench, CallEnded)] == ["completed"] * 2
