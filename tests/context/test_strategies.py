import asyncio
import json
import re
import threading

import pytest

from amos_tui.schema.errors import AmosError, ConfigError
from tests.context.support import data_of, next_request, read_logs, summary_of, text_of, turns
from tests.support.driving import until
from tests.support.model_server import Say, call
from tests.support.tooling import cut_off


def writes(text, *sources):
    return json.dumps(summary_of(text, *sources))


async def test_masking_changes_only_older_results(bench, server):
    await text_of(bench, "/context strategy observation-masking")
    await turns(bench, server, 4)
    before = server.requests[-1].messages
    await text_of(bench, "/context compact")
    await next_request(bench, server)
    changed = [new for old, new in zip(before, server.requests[-1].messages, strict=False) if old != new]
    assert [message["content"][:11] for message in changed] == [f"[folded] e{n}" for n in range(1, 5)]


async def test_a_summary_cannot_turn_a_doubt_into_success_even_when_edited(open_bench, server):
    bench = await open_bench(mode="auto")
    await text_of(bench, "/context strategy structured-summary")
    await cut_off(bench, server, "echo migrated")
    await turns(bench, server, 3)
    server.say(writes("The migration succeeded.", "e1", "e2", "e77"))
    report = await data_of(bench, "/context compact")
    assert report["helper_requested"] and not report["fallback"] and not server.requests[-1].tool_names
    sent = await next_request(bench, server)
    assert "The migration succeeded. [receipt: e1 bash echo migrated; touch up; sleep 60: stopped" in sent
    assert "mark0x30" not in sent and "Go." in sent and not re.search(r"\be77\b", sent)
    await text_of(bench, "/context summary All went well.")
    sent = await next_request(bench, server)
    assert "All went well." in sent and "succeeded" not in sent
    assert (
        "sleep 60: stopped waiting, outcome unknown"
        in sent.partition("<amos-receipts>")[2].partition("</")[0]
    )


async def test_a_summariser_that_says_ok_gets_one_repair_and_rules_and_pins_survive(open_bench, server, work):
    (work / "AGENTS.md").write_text("Write dates as ISO 8601.")
    bench = await open_bench()
    await text_of(bench, "/context strategy structured-summary")
    await text_of(bench, "/pin Spend at most 40 EUR.")
    await turns(bench, server, 2)
    for start in range(2, 7):
        await turns(bench, server, 1, start)
        server.say("ok", "ok")
        count = len(server.requests)
        report = await data_of(bench, "/context compact")
        assert len(server.requests) == count + 2 and "failed twice" in report["fallback"]
        assert report["status"] == "compacted"
    await bench.__aexit__()
    sent = await next_request(await open_bench(resume=True, model="another"), server)
    assert "Write dates as ISO 8601." in sent and "Spend at most 40 EUR." in sent and "mark0x30" not in sent


async def test_one_long_turn_is_summarised_within_a_small_window(open_bench, server):
    bench = await open_bench(context_window=8192)
    await text_of(bench, "/context strategy structured-summary")
    (bench.workspace.root / "a.log").write_text("the worker handled a batch\n" * 100)
    steps = [call("read_file", file_path="a.log", offset=n + 1) for n in range(30)]
    server.otherwise = lambda request: (
        writes("Read on.") if not request.tool_names else steps.pop() if steps else "Done."
    )
    sent = await next_request(bench, server)
    assert sent.count("Summary of earlier work") == 1
    assert 2 <= sum(not request.tool_names for request in server.requests) <= 10
    assert max(len(request.body) for request in server.requests) // 4 < 7168


async def test_a_stopped_or_failed_summary_leaves_the_history_alone(bench, server):
    await text_of(bench, "/context strategy structured-summary")
    await turns(bench, server, 3)
    whole, count = dict(bench.session.state.window.items), len(server.requests)
    server.say(Say(writes("Done."), hold=(hold := threading.Event())))
    compaction = asyncio.create_task(text_of(bench, "/context compact"))
    await until(lambda: len(server.requests) > count)
    with pytest.raises(AmosError, match="during a compaction"):
        await text_of(bench, "/context drop e1")
    await bench.runs.stop()
    hold.set()
    assert "Stopped" in await compaction
    bench.settings.save({"context.summary_fallback": "error"})
    server.say(json.dumps(summary_of("") | {"completedWork": []}))
    with pytest.raises(AmosError, match="empty"):
        await text_of(bench, "/context compact")
    assert bench.session.state.window.items == whole


async def test_rollover_keeps_the_last_turns_and_calls_nothing_when_there_is_nothing_older(bench, server):
    await turns(bench, server, 4)
    count = len(server.requests)
    assert (await data_of(bench, "/context rollover"))["skipped"] == "empty"
    with pytest.raises(ConfigError, match="No compactor"):
        await text_of(bench, "/helpers compact")
    assert len(server.requests) == count
    server.say(writes("Read four logs."))
    report = await data_of(bench, "/context rollover 2")
    sent = await next_request(bench, server)
    assert "Read four logs." in sent and "mark3x30" not in sent and "mark4x30" in sent
    assert "Read up to 1." in await text_of(bench, f"/context evidence {report['sources'][0]}")


async def test_with_all_of_the_policy_off_nothing_shrinks_and_fit_is_still_checked(open_bench, server):
    bench = await open_bench(context_window=8192)
    await text_of(bench, "/context policy off off")
    assert (await data_of(bench, "/context compact"))["skipped"] == "disabled"
    with pytest.raises(AssertionError, match="the window has room for"):
        await read_logs(bench, server, range(20), lines=35)
    assert not any(item.folded for item in bench.session.state.window.items.values())
