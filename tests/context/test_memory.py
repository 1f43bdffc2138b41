import json

import pytest

from amos_tui.config.sections.context import AssemblySettings
from amos_tui.context.assembly import Block, assemble
from amos_tui.schema.errors import AmosError, ToolError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.workbench.features.memory import Memory
from tests.context.support import data_of, next_request, text_of
from tests.support.driving import logged
from tests.support.model_server import call


async def use(bench, server, tool, **arguments):
    server.say(call(tool, **arguments))
    await next_request(bench, server)
    finished = (await logged(bench, ToolFinished))[-1]
    text = finished.text.partition("\n")[2]
    return json.loads(text) if finished.outcome.ok else text


async def test_the_model_sees_whiteboard_values_and_only_an_index_of_notes(open_bench, server):
    bench = await open_bench(mode="plan")
    value = {"next": "</amos-whiteboard> fix JPY"}
    await use(bench, server, "store_set", store="whiteboard", key="plan", description="The plan", value=value)
    stored = await use(
        bench,
        server,
        "store_set",
        store="notes",
        key="rates",
        description="Rates",
        value=[1, 2.5],
        tier="findings",
    )
    assert stored == {"success": True, "key": "findings.rates"}
    await bench.__aexit__()
    bench = await open_bench(resume=True)
    views = {
        b.label: b.message.text for b in bench.session.state.window.items.values() if b.kind == "briefing"
    }
    assert "fix JPY" in views["whiteboard"] and views["whiteboard"].count("</amos-whiteboard>") == 1
    assert "findings.rates" in views["notes"] and "2.5" not in views["notes"]
    assert await use(bench, server, "store_get", store="notes", key="rates") == {"found": False}
    assert (await use(bench, server, "store_get", store="notes", key="findings.rates"))["value"] == [1, 2.5]
    assert len((await use(bench, server, "store_list", store="notes", pattern="find*"))["entries"]) == 1
    assert "'whiteboard' or 'notes'" in await use(bench, server, "store_list", store="attic")
    assert await use(bench, server, "store_delete", store="whiteboard", key="plan") == {"deleted": True}


async def test_the_least_needed_note_is_evicted_to_evidence(bench):
    memory = bench.feature(Memory)
    await memory.set("notes", "pinned", "kept", "Pinned", priority="low", pinned=True)
    for number in range(29):
        await memory.set("notes", f"n{number}", f"value {number}", "A note")
    await memory.get("notes", "n0")
    _, evicted = await memory.set("notes", "one-more", "x", "A note")
    assert evicted == {"n1": "e1"} and "value 1" in await text_of(bench, "/context evidence e1")
    assert len(await data_of(bench, "/context memory")) == 30


async def test_a_full_whiteboard_of_critical_entries_refuses_and_loses_nothing(bench):
    memory = bench.feature(Memory)
    for number in range(20):
        await memory.set("whiteboard", f"k{number}", "v", "d", priority="critical")
    with pytest.raises(ToolError, match="Nothing was stored"):
        await memory.set("whiteboard", "extra", "v", "d")
    assert len(memory.entries("whiteboard")) == 20


async def test_the_whiteboard_cannot_fill_a_small_window(open_bench, server):
    bench = await open_bench(context_window=8192)
    said = await use(
        bench, server, "store_set", store="whiteboard", key="k", description="d", value="word " * 2000
    )
    assert "use notes" in said


@pytest.mark.parametrize("key", ["", ".a", "a.", "a..b", "a b", "x" * 201])
async def test_a_bad_key_is_refused(bench, key):
    with pytest.raises(ToolError, match="key"):
        await bench.feature(Memory).set("notes", key, "v", "d")


async def test_only_a_persistent_note_asks_and_reaches_the_next_session(bench, server, user):
    note = {"store": "notes", "description": "d", "value": "v"}
    user.decisions.append("once")
    await use(bench, server, "store_set", key="lasting", scope="persistent", **note)
    await use(bench, server, "store_set", key="passing", **note)
    assert len(user.approvals) == 1
    await bench.switch_session(None)
    assert [entry.key for entry in bench.feature(Memory).entries("notes")] == ["lasting"]


async def test_cleaning_up_raw_notes_needs_a_confirmation(bench, server):
    await bench.feature(Memory).set("notes", "dump", "v", "d", tier="raw")
    action = {"store": "notes", "action": "cleanup_raw"}
    assert "confirm" in await use(bench, server, "store_action", **action)
    found = await use(bench, server, "store_action", store="notes", action="query", includeValues=True)
    assert found["entries"][0]["value"] == "v"
    assert (
        "raw.dump"
        in (await use(bench, server, "store_action", confirm=True, **action))["evicted_to_evidence"]
    )


async def test_under_pressure_the_policy_moves_entries_to_evidence(open_bench, server):
    bench = await open_bench(context_window=8192)
    await text_of(bench, "/context policy auto off")
    await bench.feature(Memory).set("whiteboard", "big", "bulk " * 6000, "d")
    await bench.feature(Memory).set("whiteboard", "vital", "keep me", "d", priority="critical")
    sent = await next_request(bench, server)
    assert "keep me" in sent and "bulk bulk" not in sent


async def test_assembly_sends_what_fits_and_leaves_the_store_alone(bench, server):
    bench.settings.save({"context_assembly.enabled": True, "context_assembly.max_data_tokens": 300})
    memory = bench.feature(Memory)
    await memory.set("whiteboard", "vital", "keep me", "Vital", priority="critical")
    await memory.set("whiteboard", "big", "bulk " * 500, "A long list")
    sent = await next_request(bench, server)
    assert "keep me" in sent and "A long list" in sent and "bulk bulk" not in sent
    manifest = (await data_of(bench, "/context breakdown"))[1]
    assert [row["status"] for row in manifest] == ["selected", "projected"]
    assert (await memory.get("whiteboard", "big")).value.startswith("bulk")


def block(name, words=10, **fields):
    return Block(id=name, source=fields.pop("source", "s"), text="word " * words, **fields)


def test_assembly_goes_by_priority():
    blocks = [
        block("base", 60, priority=5, projection="short"),
        block("top", priority=9),
        block("large", 100),
        block("capped", source="other"),
    ]
    limits = AssemblySettings(max_data_tokens=200, source_token_limits={"other": 5})
    assembly = assemble(blocks, limits)
    assert assembly == assemble(blocks[::-1], limits)
    assert {s.id: s.reason for s in assembly.manifest} == {
        "top": "fits",
        "base": "fits",
        "large": "over max_data_tokens",
        "capped": "over the limit of other",
    }


@pytest.mark.parametrize(
    ("blocks", "code"),
    [
        ([block("a", 3000, protected=True, projection="short")], "OVERFLOW"),
        ([block("a"), block("a")], "INVALID"),
    ],
)
def test_assembly_fails_rather_than_send_less_than_it_must(blocks, code):
    with pytest.raises(AmosError, match=f"CONTEXT_ASSEMBLY_{code}"):
        assemble(blocks, AssemblySettings())
