"""Each tool's row tells its result in words. The events are those of the real tools."""

import gzip
from pathlib import Path

import pytest

from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.outcomes import Outcome
from amos_tui.store import events, sessions
from amos_tui.ui.draw.lines import text_of, width_of
from amos_tui.ui.transcript.blocks import Look
from amos_tui.ui.transcript.present import event_blocks
from tests.support.driving import logged, send
from tests.support.model_server import call
from tests.support.trees import commit_all, put


def drawn(event, look):
    return [line for block in event_blocks(Logged(seq=1, at=0, event=event)) for line in block.layout(look)]


def row(event, width=100, expanded=False, keymap=()):
    return [text_of(line).rstrip() for line in drawn(event, Look(width, expanded, keymap))]


def finished(tool, text, **given):
    facts = {"summary": "x", "effect": "read", "outcome": Outcome(), "evidence": 1} | given
    return ToolFinished(call_id="c", tool=tool, text=f"[e1]\n{text}", **facts)


@pytest.fixture
def run(open_bench, server, work):
    """Has the model make these calls, and returns how each ended."""
    put(work, {"a.py": "tax = 1\n" * 120, "lib/b.py": "x\ntax\ny\n", "empty.txt": ""})

    async def make(*calls, mode="auto"):
        bench = await open_bench(mode=mode)
        server.say(*calls)
        await send(bench)
        return await logged(bench, ToolFinished)

    return make


async def test_the_built_in_tools(run):
    patch = "*** Begin Patch\n*** Add File: p.py\n+one\n*** Delete File: n.txt\n*** End Patch"
    expected = [
        (call("read_file", file_path="a.py"), "a.py · 120 lines"),
        (call("read_file", file_path="a.py", offset=20, limit=10), "a.py · lines 20–29 of 120"),
        (call("read_file", file_path="empty.txt"), "empty.txt · empty"),
        (call("read_file", file_path="gone.py"), "gone.py · could not run"),
        (call("read_file", colour="red"), "did not run, as the model got the call wrong"),
        (call("grep", pattern="tax", limit=500), "tax · 121 matches in 2 files"),
        (call("grep", pattern="tax ="), "at least 100 matches in 1 file"),
        (call("grep", pattern="tax", path="lib", context=1), "tax in lib · 1 match in 1 file"),
        (call("grep", pattern="tax", output_mode="count"), "· 121 matches in 2 files"),
        (call("grep", pattern="tax", output_mode="files_with_matches"), "· matches in 2 files"),
        (call("grep", pattern="tax", glob="*.txt"), "· no matches"),
        (call("glob", pattern="**/*.py"), "· 2 files"),
        (call("glob", pattern="*.rs"), "· nothing found"),
        (call("list_directory"), "· 2 files and 1 folder"),
        (call("write_file", file_path="n.txt", content="1\n2\n"), "n.txt · new file, 2 lines"),
        (call("edit_file", file_path="n.txt", old_string="2", new_string="3\n4"), "2 lines added, 1 removed"),
        (call("apply_patch", input=patch), "p.py, n.txt · 1 line added, 3 removed"),
        (call("bash", command="true"), "true · no output"),
        (call("bash", command="exit 3"), "exit 3 · failed (exit 3)"),
        (call("evidence_search", query="zebra"), "zebra · no matches"),
        (call("evidence_search", query="Created"), "2 passages in 2 records"),
        (call("evidence_read", id="e1", limit=100), " characters"),
        (call("evidence_list", limit=3), "· 3 records"),
        (call("checklist", items=[{"text": "Go", "status": "in_progress"}]), "0 of 1 done, now “Go”"),
        (call("store_set", store="notes", key="k", description="d", value=1), "notes k · saved"),
        (call("store_list", store="notes"), "· 1 entry"),
        (call("store_get", store="notes", key="other"), "· no such entry"),
        (call("job"), "list · 0 jobs"),
    ]
    results = await run(*(made for made, _ in expected))
    for event, (_, words) in zip(results, expected, strict=True):
        assert words in row(event)[0] and f"e{event.evidence} " not in row(event)[0], event.text
        for width in (20, 76):
            assert (
                max(map(width_of, drawn(event, Look(width, False)) + drawn(event, Look(width, True))))
                <= width
            )
    assert row(results[0], expanded=True)[-1].startswith("  record e1 · ")
    assert [line.strip() for line in row(results[16])[1:]] == [
        *("p.py · new file", "1 + one", ""),
        *("n.txt · deleted", "1 - 1", "2 - 3", "3 - 4"),
    ]


async def test_a_command_that_exits_0_shows_its_last_lines_and_what_it_changed(run, work):
    commit_all(work)
    [event] = await run(call("bash", command="touch m n; (seq 30; echo; echo 1 failed; exit 1) | tail -20"))
    assert row(event, keymap=(("expand", "f12,f11"),))[1:] == [
        "  │ … 14 earlier lines · f12 expands",
        *(f"  │ {line}" for line in (27, 28, 29, 30, "1 failed")),
        "  changed 2 files: m, n",
    ]
    assert "  │ 13" in row(event, expanded=True)


async def test_a_result_that_the_model_saw_in_part_is_counted_whole(run, work):
    put(work, {f"many/a_rather_long_name_for_a_file_{n:04}.txt": "" for n in range(900)})
    listing, output = await run(call("glob", pattern="many/*"), call("bash", command="seq 200000; touch x"))
    assert listing.share_shown and row(listing)[0].endswith("· 900 files")
    assert "  │ 200000" in row(output) and row(output)[-1].endswith("Record e2 has it all.")


async def test_jobs_delegates_and_refusals(run):
    results = await run(
        call("bash", command="sleep 0.5; echo built", run_in_background=True),
        call("job", action="wait", id=1),
        call("delegate", task="Count"),
        "There are three.",
    )
    rows = [row(event) for event in results]
    assert rows[0] == ["→ bash sleep 0.5; echo built · running in the background as job 1"]
    assert "· finished" in rows[1][0] and rows[1][1] == "  │ built" and "· it has finished" in rows[2][0]
    assert "Count · 0 tool calls" in rows[3][0] and rows[3][1:] == ["  │ There are three."]
    [denied] = await run(call("bash", command="rm a.py"), mode="ask")
    assert row(denied)[0] == "⊘ bash rm a.py · denied, so it did not run"


def test_a_tool_that_we_know_nothing_of():
    assert row(finished("crm__find", '[{"id": 1}, {"id": 2}]'))[0] == "✓ crm__find x · 2 items"
    assert row(finished("mine", "\n".join("abcdefg"))) == [
        *("✓ mine x · 7 lines", "  │ a", "  │ b", "  │ c", "  │ … more · ctrl+o expands")
    ]
    assert row(finished("mine", "ok", outcome=Outcome(detail="3 rows")))[0] == "✓ mine x · 3 rows"
    assert row(finished("grep", "[purged by the user]")) == ["✓ grep x · purged"]


def test_a_huge_diff_or_line_takes_a_few_rows():
    edit = {"outcome": Outcome(detail="+5000 −0"), "summary": "a.py"}
    assert len(row(finished("edit_file", "", diff="@@ -1 +1 @@\n" + "+x = 1\n" * 5000, **edit))) == 22
    assert len(row(finished("edit_file", "", diff="@@ -1 +1 @@\n+" + "x," * 9000, **edit))) == 22
    assert len(row(finished("bash", "y" * 10**6))) == 7


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("default route", ""),
        ("no rule matched", ""),
        ("quick: attachment=none", " · route quick: attachment=none"),
        ("fallback: big was unavailable", " · fallback: big was unavailable"),
    ],
)
def test_the_line_under_an_answer_says_why_only_if_a_route_chose(reason, said):
    ended = RunEnded(status="done", model="small", route_reason=reason, cost=0.02, seconds=2.1)
    assert row(ended) == [f"small · $0.02 · 2.1 s{said}"]


async def test_what_the_release_stored_is_put_in_words_too(home, open_bench):
    released = Path(__file__).parents[1] / "store/released/0.1.0.db.gz"
    (home / "amos.db").write_bytes(gzip.decompress(released.read_bytes()))
    store = (await open_bench()).store
    [info] = [info for info in await store.read(sessions.recent) if info.title == "original"]
    log = await store.read(events.latest, info.id, (ToolFinished, WindowEdited))
    text = "\n".join(line for entry in log for line in row(entry.event))
    for words in (
        "✓ bash python3 check.py\n  │ 120 of 120 invoices are right",
        "tax.py · 1 line added, 1 removed",
        "── Compacted from ",
        "Shortened 4 items as asked",
        "denied, so it did not run",
    ):
        assert words in text


def test_a_long_diff_expands_to_every_line_a_page_at_a_time():
    diff = "@@ -0,0 +1,2000 @@\n" + "\n".join(f"+x = {n}" for n in range(1, 2001))
    event = finished("write_file", "", diff=diff, notice="Mind this.")
    assert len(event_blocks(Logged(seq=1, at=0, event=event))) > 3
    _, *code, notice, _ = (line.split() for line in row(event, expanded=True))
    assert code == [[str(n), "+", "x", "=", str(n)] for n in range(1, 2001)] and notice == ["Mind", "this."]


def test_a_write_that_was_stopped_at_its_approval_names_only_its_file():
    stopped = Outcome(status="cancelled", completion="not_started")
    event = finished("write_file", "", summary="file_path=a b.py content=x = 1", outcome=stopped)
    assert row(event) == ["⊘ write_file a b.py · stopped before it ran"]
