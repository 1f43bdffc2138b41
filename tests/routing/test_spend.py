import asyncio
import json
import threading

import pytest

from amos_tui.agent.run import Run
from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_data, as_text
from amos_tui.schema.errors import LimitError
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import TextDelta
from amos_tui.schema.messages import Prompt
from amos_tui.session.opening import sub_run
from amos_tui.workbench.features.limits import Limits
from tests.support.driving import json_lines, logged, send, until
from tests.support.model_server import Handler, Say, call


def browse(count, **options):
    return [Say(calls=[("glob", {"pattern": f"*.{n}"})], **options) for n in range(count)]


@pytest.fixture
def reports(monkeypatch):
    """The counts that really went out on the wire, for each stream."""
    found, stream, chunk = [], Handler.stream, Handler.chunk

    def begin(handler, *arguments):
        found.append(report := {})
        handler.report = report
        stream(handler, *arguments)

    def note(handler, text):
        if "data: {" in text:
            event = json.loads(text.partition("data: ")[2])
            handler.report |= (event.get("message") or event.get("response") or event).get("usage") or {}
            if "message" in event:
                del handler.report["output_tokens"]  # a stand-in until the end of the stream
        chunk(handler, text)

    monkeypatch.setattr(Handler, "stream", begin)
    monkeypatch.setattr(Handler, "chunk", note)
    return found


@pytest.fixture
def hold():
    yield (event := threading.Event())
    event.set()


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_totals_equal_what_the_server_reported_under_retries_and_cancellation(
    api, open_bench, configure, server, reports, hold
):
    bench = await open_bench(**configure('[helpers.verifier]\nconnector = "main"\nmodel = "gpt-4o"', api))
    server.say(Say("Slow down", status=429), Say("An answer that is cut short", cut_after=3))
    server.say(call("delegate", task="Look."), Say("Seen.", input_tokens=3000, cached=2000), "Done.")
    server.say("not JSON", '{"answer": "yes"}', Say("This one gets stopped half way", hold=hold))
    await send(bench)
    assert as_text(await execute(bench, "/helpers run verifier Is it so?")) == "yes"
    usage = as_data(await execute(bench, "/helpers usage"))["calls"]
    assert [(each["phase"], each["valid"]) for each in usage] == [("generation", False), ("repair", True)]
    spoke = []
    bench.channel.subscribe(lambda signal: isinstance(signal, TextDelta) and spoke.append(signal))
    running = asyncio.create_task(send(bench))
    await until(lambda: spoke)
    await bench.runs.stop()
    await running

    def reported(*names):
        return sum(report.get(name, 0) for report in reports for name in names)

    shown = as_data(await execute(bench, "/spend"))[0]
    totals = shown["totals"]
    assert totals["calls"] == len(server.requests) == 8
    assert totals["known_input"] == reported("prompt_tokens", "input_tokens", "cache_read_input_tokens")
    assert totals["known_output"] == reported("completion_tokens", "output_tokens")
    assert (totals["known_cache_read"], totals["unknown_cost"]) == (2000, 2)
    of_unknown_cost = sum(r.get("input_tokens", 0) for r in reports if "output_tokens" not in r)
    listed = (
        (totals["known_input"] - of_unknown_cost - 2000) * 2.5 + 2000 * 1.25 + totals["known_output"] * 10
    )
    assert totals["known_cost"] == pytest.approx(listed / 1e6)
    assert list(shown["purposes"]) == ["main", "sub-run", "verifier", "verifier repair"]


async def test_cached_input_is_counted_once_and_no_report_is_a_labelled_estimate(priced, server, other):
    await execute(priced, "/routing set claude other claude-sonnet-4-5 allow-transfer")
    server.say(Say("a", input_tokens=10_000, cached=8000), Say("c", usage=False))
    other.say(Say("b", input_tokens=10_000, cached=8000))
    for route in ("default", "claude", "default"):
        await execute(priced, f"/routing use {route}")
        await send(priced)
    rows = [row[3:] for row in (await execute(priced, "/spend calls")).rows]
    assert rows[:2] == [("10,000", "8,000", "1", "$0.015010"), ("10,000", "8,000", "1", "$0.008415")]
    assert rows[2][0].endswith("est.") and rows[2][1:] == ("?", "?", "unknown")
    assert priced.session.state.spend.label == "$0.02 + unknown"


async def test_a_cap_pauses_before_the_request_and_can_be_raised(priced, server, user):
    await execute(priced, "/spend cap $0.10")
    server.say(*browse(6, input_tokens=10_000))
    user.answers = ["lots", "Raise it to $0.20"]
    assert (await send(priced)).status == "done"
    assert "cap of $0.10" in user.questions[0].text and "main: 3 calls, $0.08" in user.questions[0].detail
    assert "lots is not an amount" in user.questions[1].detail
    assert [cap.label for cap in priced.feature(Limits).caps()] == ["$0.20"]


@pytest.mark.parametrize(("cap", "calls"), [("0.10", 3), ("run calls 2", 2), ("tokens 45k", 4)])
async def test_a_cap_that_is_not_raised_is_never_passed(priced, server, cap, calls):
    await execute(priced, f"/spend cap {cap}")
    server.say(*browse(9, input_tokens=10_000))
    assert (await send(priced)).status == "limit"
    assert len(server.requests) == calls


async def test_a_runs_cap_starts_afresh_and_counts_retries_and_repairs(priced, server):
    await execute(priced, "/helpers budget 1 100000")
    await execute(priced, "/helpers set extractor main gpt-4o")
    assert [(await send(priced)).status for _ in range(2)] == ["done", "done"]
    server.say(Say("Overloaded", status=503))
    assert (await send(priced)).status == "limit"
    with pytest.raises(LimitError, match="cap of 1 call"):
        await execute(priced, "/helpers run extractor Not JSON comes back.")
    assert len(server.requests) == 4


async def test_sub_runs_side_by_side_share_the_cap_and_one_question(priced, server, user):
    await execute(priced, "/spend cap calls 2")

    async def fan_out():
        runs = [Run(sub_run(priced.session, "part"), priced.spec(), Prompt(text="go")) for _ in range(5)]
        return await asyncio.gather(*(run.execute() for run in runs))

    results = await priced.runs.operate("a routine", fan_out)
    assert sorted(result.status for result in results) == ["done"] * 2 + ["limit"] * 3
    assert (len(server.requests), len(user.questions)) == (2, 1)


async def test_calls_without_usage_keep_their_reservation(priced, server):
    await execute(priced, "/spend cap tokens 20k")
    server.say(*browse(30, usage=False))
    result = await send(priced)
    assert result.status == "limit" and "held for calls with no usage" in result.reason
    assert len(server.requests) < 10


async def test_input_reported_before_a_stream_broke_is_held_against_a_money_cap(
    open_bench, configure, server
):
    bench = await open_bench(**configure(api="messages"), max_cost=1)
    server.say(Say("An answer that is cut short", input_tokens=400_000, cut_after=3))
    assert (await send(bench)).status == "limit"
    assert len(server.requests) == 1


async def test_a_small_cap_lowers_the_output_cap_and_says_so_if_that_cuts_the_reply(
    open_bench, configure, server
):
    bench = await open_bench(**configure() | {"max_cost": 0.05})
    server.say(Say("word" * 1024, finish="length"))
    assert (await send(bench)).status == "limit"
    assert server.requests[0].json["max_completion_tokens"] == 1024
    assert "held to 1,024 tokens" in (await logged(bench, Noticed))[-1].text


async def test_nothing_is_sent_blind_under_a_money_cap(open_bench, server, user):
    bench = await open_bench(max_cost=5)
    result = await send(bench)
    assert result.status == "limit" and "price of test-model is unknown" in result.reason
    assert not server.requests
    user.answers = [user.questions[0].options[1]]
    assert [(await send(bench)).status for _ in range(2)] == ["done", "done"]


async def test_a_sessions_cap_comes_back_with_it_but_never_loosens_the_settings(open_bench, configure):
    options = configure("[limits.session]\ncalls = 10\ntokens = 1000")
    bench = await open_bench(**options)
    for line in (
        "/spend cap 5",
        "/spend cap calls 50",
        "/spend cap tokens off",
        "/spend cap run time 10m --save",
    ):
        await execute(bench, line)
    assert {cap.label for cap in bench.feature(Limits).caps()} == {"$5", "50 calls", "10 min"}
    await bench.__aexit__()
    bench = await open_bench(**options, resume=True)
    assert {cap.label for cap in bench.feature(Limits).caps()} == {"$5", "10 calls", "1.0k tokens", "10 min"}
    await bench.switch_session(None)
    assert "$5" not in {cap.label for cap in bench.feature(Limits).caps()}


@pytest.mark.parametrize("scope", ["run", "session"])
@pytest.mark.parametrize("hangs", ["stream", "command"])
async def test_a_cap_on_time_ends_what_hangs(open_bench, server, work, hold, hangs, scope):
    bench = await open_bench(mode="auto")
    server.say(Say("Half", hold=hold) if hangs == "stream" else call("bash", command="touch began; sleep 60"))
    running = asyncio.create_task(send(bench))
    await until(lambda: server.requests if hangs == "stream" else (work / "began").exists())
    await execute(bench, f"/spend cap {scope} time 0.001")
    result = await running
    assert result.status == "limit" and f"{scope}'s cap" in result.reason
    outcomes = [finished.outcome.completion for finished in await logged(bench, ToolFinished)]
    assert outcomes == ["unknown"] * (hangs == "command") and not bench.session.state.open_requests


async def test_a_cap_on_time_that_is_raised_lets_the_run_finish(open_bench, user):
    bench = await open_bench(max_seconds=0.000001)
    user.answers = ["1h"]
    assert (await send(bench)).status == "done"
    assert len(user.questions) == 1


def test_headless_a_cap_exits_4(amos, server, hold):
    server.say(Say("Half", hold=hold))
    done = amos.run("--max-time", "0.5", "--json", "Go.")
    assert (done.returncode, json_lines(done.stdout)[-1]["status"]) == (4, "limit")


async def test_a_small_cap_on_a_dear_model_leaves_room_for_retries(open_bench, configure, server):
    bench = await open_bench(**configure() | {"model": "gpt-6-astra", "max_cost": 0.5, "max_seconds": 600})
    server.say(Say("Slow down", status=429), Say("An answer that is cut short", cut_after=3))
    assert (await send(bench)).status == "done"
    assert len(server.requests) == 3
