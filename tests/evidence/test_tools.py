import re

import pytest

from amos_tui.schema.errors import StoreError, UsageError
from amos_tui.schema.tokens import estimate_text
from amos_tui.store import evidence
from tests.support.driving import json_lines
from tests.support.model_server import call
from tests.support.records import keep, model_calls, overwrite_content, typed


async def test_a_line_in_the_middle_of_a_large_result_is_found_and_read(open_bench, server):
    bench = await open_bench(context_window=8192, mode="auto")
    shown = await model_calls(bench, server, "bash", command="seq -f 'größe %g ist gut' 30000")
    assert "größe 15000 " not in shown
    found = await model_calls(bench, server, "evidence_search", query="größe 15000 ist")
    assert "größe 15000 ist gut" in found
    assert estimate_text(found) <= 819
    offset, passage = re.search(r"\[e1\] .*offset (\d+)\n(.*)", found).groups()
    assert f"\n{passage}\n" in await model_calls(bench, server, "evidence_read", id="e1", offset=int(offset))
    assert await bench.store.read(evidence.count, bench.session.id) == 1


async def test_chunks_fit_a_small_window_and_join_to_the_whole(open_bench, server):
    bench = await open_bench(context_window=8192)
    text = "".join(f"  日本語 👨‍👩‍👧 {n}  \n\n" for n in range(150))
    await keep(bench, text)
    chunks, offset = [], "0"
    while offset:
        shown = await model_calls(bench, server, "evidence_read", reference="[E1]", offset=int(offset))
        assert estimate_text(shown) <= 819
        chunk, offset = re.fullmatch(
            r"(?s)[^\n]*\n(.*)\n\[characters .*?(?:offset=(\d+)|end)\]", shown
        ).groups()
        chunks.append(chunk)
    assert len(chunks) > 1
    assert "".join(chunks) == text


async def test_a_question_in_other_words_gets_the_closest_passages(bench, server):
    await keep(bench, "the weather is fine")
    await keep(bench, "the setting synchronous_commit defaults to on")
    shown = await model_calls(
        bench, server, "evidence_search", query="what is the synchronous_commit default?"
    )
    assert shown.startswith("No passage holds every word. These hold some:\n\n[e2]")


async def test_the_list_is_paged_and_holds_no_content(bench, server):
    for n in range(5):
        await keep(bench, "body", summary=f"step {n}")
    first = await model_calls(bench, server, "evidence_list", limit=3)
    assert re.findall(r"\[(e\d)\]", first) == ["e5", "e4", "e3"]
    assert first.endswith('[next: after="e3"]')
    rest = await model_calls(bench, server, "evidence_list", after="e3")
    assert rest == "[e2] bash step 1: done, 4 B\n[e1] bash step 0: done, 4 B"


async def test_private_records_and_other_sessions_are_out_of_the_models_reach(open_bench, server):
    other, bench = await open_bench(), await open_bench()
    await keep(other, "zebra elsewhere")
    await keep(bench, "zebra private", summary="zebra", private=True)
    assert "Nothing matches" in await model_calls(bench, server, "evidence_search", query="zebra stripes")
    assert await model_calls(bench, server, "evidence_list") == "No records."
    for name in ("e1", f"{other.session.id}:e1"):
        assert "There is no evidence" in await model_calls(bench, server, "evidence_read", id=name)
        assert "zebra" in await typed(bench, f"/context evidence {name}")


async def test_a_namespace_shares_evidence(open_bench, server, home):
    (home / "config.toml").write_text('[evidence]\nnamespace = "team"\n')
    other, bench = await open_bench(), await open_bench()
    await keep(other, "zebra elsewhere")
    name = f"{other.session.id[:8]}:e1"
    assert f"[{name}]" in await model_calls(bench, server, "evidence_search", query="zebra")
    assert "zebra elsewhere" in await model_calls(bench, server, "evidence_read", id=name)


async def test_corrupt_content_is_never_returned(bench, server):
    await keep(bench, "the total is 40")
    await overwrite_content(bench, b"the total is 50")
    for name, arguments in (("evidence_read", {"id": "e1"}), ("evidence_search", {"query": "total"})):
        shown = await model_calls(bench, server, name, **arguments)
        assert "corrupt" in shown
        assert "is 50" not in shown
    with pytest.raises(StoreError, match="corrupt"):
        await typed(bench, "/context evidence export e1")


async def test_invalid_bytes_are_kept_and_exported_as_they_came(bench, server, work):
    raw = b"caf\xff \x1b[2J \xed\xa0\xbd tail"
    await keep(bench, raw)
    assert "tail" in await model_calls(bench, server, "evidence_search", query="tail")
    await typed(bench, "/context evidence export e1 'raw output.bin'")
    assert (work / "raw output.bin").read_bytes() == raw
    with pytest.raises(UsageError, match="exists already"):
        await typed(bench, "/context evidence export e1 'raw output.bin'")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("e9", "no evidence e9"),
        ("banana", "not an evidence id"),
        ("e1 -1", "whole number"),
        ("e1 99", "past the end"),
    ],
)
async def test_a_bad_id_or_offset_names_the_cause(bench, line, message):
    await keep(bench, "short")
    with pytest.raises(UsageError, match=message):
        await typed(bench, f"/context evidence {line}")


def test_a_script_searches_an_earlier_run_and_sees_that_a_secret_was_masked(amos, server, work):
    (work / ".env").write_text("DB_PASSWORD=hunter2-CANARY-9\n")
    (work / "app.log").write_text("login with hunter2-CANARY-9 refused\n")
    server.say(call("read_file", file_path="app.log"), "Read.")
    amos.run("look")
    assert "login with [masked:DB_PASSWORD] refused" in amos.run("/evidence refused").stdout
    assert json_lines(amos.run("-c", "--json", "/context evidence").stdout)[0]["data"][0]["masked"]
