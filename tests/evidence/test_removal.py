import time

import pytest

from amos_tui.evidence.indexing import catch_up
from amos_tui.schema.errors import SessionBusyError, UsageError
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.store import evidence
from amos_tui.workbench.features.user_shell import UserShell
from tests.support.driving import send
from tests.support.model_server import Say, call
from tests.support.records import files_holding, keep, model_calls, overwrite_content, typed
from tests.support.tooling import cut_off

CANARY = "zqxcanary7731"


@pytest.mark.parametrize(
    ("api", "strategy"),
    [("chat", "structured-summary"), ("responses", "observation-masking"), ("messages", "algorithmic")],
)
async def test_a_purge_leaves_no_trace_in_any_file(open_bench, server, home, work, api, strategy):
    (work / "other.txt").write_text("innocent bystander\n" * 50)
    bench = await open_bench(mode="auto", api=api, context_window=200_000)
    command = {"command": f"seq 300; echo {CANARY}; seq 300"}
    server.say(
        Say(
            calls=[("bash", command, "functions.bash:0"), ("read_file", {"file_path": "other.txt"})],
            reasoning="hm",
        ),
        "Seen.",
    )
    await send(bench)
    await model_calls(bench, server, "evidence_search", query=CANARY)
    await model_calls(bench, server, "evidence_read", id="e1")
    await bench.runs.send(Prompt(text="Look.", attachments=(Attachment(name="passage of e1", text=CANARY),)))
    for _ in range(3):
        await model_calls(bench, server, "list_directory")
    await typed(bench, f"/context strategy {strategy}")
    await typed(bench, "/context compact")
    await typed(bench, "/context strategy algorithmic")
    await typed(bench, "/context compact")
    archives = await bench.store.read(evidence.page, evidence.Scope(tool="context"), 10)
    read = [await model_calls(bench, server, "evidence_read", id=archive.id) for archive in archives]
    assert CANARY in str(read)
    bench.session._checkpointed = -1000
    await bench.session.checkpoint()
    original = bench.session.id
    await typed(bench, "/session fork")
    await send(bench)
    await catch_up(bench.store)
    assert files_holding(home, CANARY)

    assert f"{original[:8]}:e1" in await typed(bench, "/context evidence purge e1 --yes")
    assert files_holding(home, CANARY[3:]) == []
    assert "purged by the user" in await model_calls(bench, server, "evidence_read", id="e1")
    assert "[e2]" in await model_calls(bench, server, "evidence_search", query="bystander")
    assert "other.txt" in str([await typed(bench, f"/context evidence {kept.id}") for kept in archives])
    await typed(bench, f"/session load {original}")
    assert (await send(bench)).status == "done"
    assert files_holding(home, CANARY[3:]) == []


async def test_a_purge_reaches_an_unresolved_action_and_keeps_its_outcome(open_bench, server, home):
    bench = await open_bench(mode="auto")
    await cut_off(bench, server, f"echo {CANARY}")
    await typed(bench, "/context evidence purge e1 --yes")
    await send(bench)
    assert files_holding(home, CANARY) == []
    assert "e1 bash [purged by the user]: stopped waiting, outcome unknown" in server.requests[-1].text


async def test_a_purge_reaches_a_session_that_read_it_through_a_namespace(open_bench, server, home):
    (home / "config.toml").write_text('[evidence]\nnamespace = "team"\n')
    bench, reader = await open_bench(), await open_bench()
    await keep(bench, f"the word is {CANARY}")
    assert CANARY in await model_calls(reader, server, "evidence_search", query="word")
    with pytest.raises(SessionBusyError, match="nothing was purged"):
        await typed(bench, "/context evidence purge e1 --yes")
    assert CANARY in await typed(bench, "/context evidence e1")
    await typed(reader, "/session new")
    await typed(bench, "/context evidence purge e1 --yes")
    assert files_holding(home, CANARY) == []


@pytest.mark.parametrize("target", ["e1", "e2", "before it is sent"])
async def test_a_purge_reaches_both_records_of_the_users_own_command(bench, home, work, target):
    (work / "secret.txt").write_text(CANARY)
    await bench.feature(UserShell).run("!cat secret.txt")
    if target.startswith("e"):
        await send(bench)
    await typed(bench, f"/context evidence purge {target if target.startswith('e') else 'e1'} --yes")
    await send(bench)
    assert files_holding(home, CANARY) == []


async def test_a_purge_asks_first_and_names_the_records_that_share_the_content(bench, user):
    await keep(bench, "same", summary="cat a")
    await keep(bench, "same", summary="cat b")
    await keep(bench, "", summary="true")
    await keep(bench, "", summary="true")
    assert await typed(bench, "/context evidence purge e1") == "Nothing was purged."
    assert "will lose it too: e2" in user.questions[0].detail
    assert await typed(bench, "/context evidence purge e1 --yes") == "Purged e1, e2."
    assert await typed(bench, "/context evidence purge e3 --yes") == "Purged e3."
    records = await bench.store.read(evidence.recent, bench.session.id, 4)
    assert [(r.purged, r.summary) for r in records[::2]] == [(False, "true"), (True, "cat b")]


async def test_a_corrupt_record_can_be_purged_and_the_rest_is_still_found(bench, home):
    await keep(bench, CANARY)
    await keep(bench, "bystander")
    await catch_up(bench.store)
    await overwrite_content(bench, b"\0")
    await typed(bench, "/context evidence purge e1 --yes")
    assert files_holding(home, CANARY) == []
    assert "e2" in await typed(bench, "/context evidence search bystander")


async def test_old_evidence_goes_only_on_request_and_after_a_preview(open_bench, user):
    bench = await open_bench()
    await keep(bench, "ancient " * 1000)
    await keep(bench, "shared")
    long_ago = time.time() - 400 * 86_400
    await bench.store.write(lambda db: db.execute("UPDATE evidence SET at = ?", (long_ago,)).rowcount)
    await keep(bench, "shared")
    await bench.__aexit__()
    bench = await open_bench(resume=True)
    assert "e1" in await typed(bench, "/context evidence search ancient")
    assert await typed(bench, "/context evidence prune 30") == "Nothing was removed."
    assert "2 records (8.0 KB) in 1 session" in user.questions[0].text
    await typed(bench, "/context evidence prune 30 --yes")
    assert "Nothing matches" in await typed(bench, "/context evidence search ancient")
    assert "e3" in await typed(bench, "/context evidence search shared")
    with pytest.raises(UsageError, match="purged"):
        await typed(bench, "/context evidence e1")


async def test_a_fork_keeps_its_evidence_when_its_parent_is_deleted(bench, server, work, user):
    (work / "a.txt").write_text("inheritance")
    server.say(call("read_file", file_path="a.txt"), "Read.")
    await send(bench)
    await catch_up(bench.store)
    parent = bench.session.id
    await typed(bench, "/session fork")
    await typed(bench, f"/session delete {parent} purge-evidence --yes")
    assert await bench.store.read(evidence.count, parent) == 0
    assert "inheritance" in await model_calls(bench, server, "evidence_search", query="inheritance")
