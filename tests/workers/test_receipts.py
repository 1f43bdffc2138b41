"""What a receipt may claim: of writes, of citations, and of a run that was killed."""

import json
import signal
import subprocess
import threading
from hashlib import sha256

import pytest

from amos_tui import api
from amos_tui.evidence.removal import purge
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.store import evidence
from amos_tui.ui.evidence.rows import WindowPresence
from tests.support.driving import AMOS, logged, send, until
from tests.support.model_server import Say, call
from tests.support.records import readable_bytes
from tests.workers.making import (
    INVOICES,
    check,
    citing,
    command,
    evaluation,
    plan,
    run,
    source,
    statuses,
    supplied,
    write,
)

BOUNDARY = evaluation(check("inside", "write-boundary", sourceIds=["notes"]))


@pytest.fixture
def notes(work):
    (work / "a.csv").write_text(INVOICES)
    return {"sources": {"notes": "a.csv"}}


@pytest.mark.parametrize(
    ("line", "mode", "verdict"),
    [("touch out", "auto", "skipped"), ("ls", "auto", "passed"), ("touch out", "ask", "passed")],
)
async def test_a_boundary_never_passes_after_a_command_that_may_have_written(
    open_bench, server, work, notes, line, mode, verdict
):
    path, bench = (
        write(work, ["shell.execute"], sources=[source()], evaluation=BOUNDARY),
        await open_bench(mode=mode),
    )
    assert [gap.code for gap in (await plan(bench, path, **notes)).gaps] == ["check_cannot_see"]
    server.say(call("shell.execute", command=line))
    result = await run(bench, path, **notes)
    assert (statuses(result), result.status == "done") == ({"inside": verdict}, verdict == "passed")


async def test_a_write_into_another_source_is_recorded_and_fails_the_boundary(open_bench, server, work):
    (work / "a.csv").write_text(INVOICES)
    path = write(work, ["create_reminder"], sources=[source(), source("all", "folder")], evaluation=BOUNDARY)
    server.say(call("create_reminder", title="Pay"))
    result = await run(await open_bench(mode="auto"), path, sources={"notes": "a.csv", "all": "."})
    written = sha256((work / "reminders.ics").read_bytes()).hexdigest()
    assert statuses(result) == {"inside": "failed"}
    assert result.receipt["writes"] == [
        {
            "sourceId": "all",
            "operation": "create",
            "target": "reminders.ics",
            "afterHash": written,
            "status": "applied",
        }
    ]


async def test_a_receipt_has_the_optional_members_that_are_known(open_bench, server, work, notes):
    server.say(Say(calls=[("shell.execute", {"command": "touch a; exit 3"}), ("email.send", {})]), citing)
    path = write(work, ["shell.execute", "email.send"], sources=[source(cited=True)])
    receipt = (await run(await open_bench(mode="auto"), path, **notes)).receipt
    read, (ran, unknown) = receipt["reads"][0], receipt["actions"]
    assert read["revision"].keys() == {"id", "contentHash", "idAttestation", "modifiedAt"}
    assert receipt["evaluations"][0]["evidence"][0]["artifact"]["name"] == "a.csv"
    assert (ran["providerStatus"], ran["retryable"], ran["error"]) == ("exit 3", False, "failed (exit 3)")
    assert unknown["retryable"] and receipt["metadata"]["attemptUsageExact"]


@pytest.mark.parametrize(("tool", "status"), [("query_csv", "done"), ("email.send", "failed")])
async def test_a_result_can_be_cited_but_not_a_call_that_never_ran(bench, server, work, notes, tool, status):
    server.say(call(tool, csv=INVOICES), "Due [cite:e1], and sent [cite:e2].")
    assert (await run(bench, write(work, [tool], sources=[source()]), **notes)).status == status
    assert "malformed" not in server.requests[-1].text  # an unknown tool is not worth sending again


async def test_the_user_sees_a_tools_name_as_the_file_has_it(bench, server, work, user):
    server.say(call("shell__dot__execute", command="touch a"))
    await run(bench, write(work, ["shell.execute"]))
    assert user.approvals[0].tool == (await logged(bench, ToolFinished))[0].tool == "shell.execute"


async def test_a_purged_chunk_leaves_no_trace_and_is_read_afresh(bench, server, work, home):
    (work / "a.txt").write_text('The "code" is\nquokkaword, and nothing else.\n')
    server.say("Read.", citing)
    await run(bench, write(work, sources=[source()]), sources={"notes": "a.txt"})
    assert await purge(bench.session, await bench.store.read(evidence.find, bench.session.id, 1))
    assert not [file for file in home.rglob("*") if file.is_file() and b"quokkaword" in readable_bytes(file)]
    assert (await send(bench)).status == "done" and supplied(server.requests[-1])[0]["id"] == "e2"


async def test_the_panes_show_a_workers_chunks_in_its_requests_also_after_a_restart(open_bench, work):
    (work / "a.txt").write_text('Odd {"id": "e9", "content": "x"},\n\u2028 and "content": "y"}]\n')
    path = write(work, ["query_csv"], sources=[source(), source("more")])
    await run(bench := await open_bench(), path, sources={"notes": "a.txt", "more": "a.txt"})
    head = bench.spec().prefix(bench.session)
    await bench.__aexit__()
    bench = await open_bench(resume=True, worker="checker")
    record, again = (
        await bench.store.read(evidence.find, bench.session.id, 2),
        bench.spec().prefix(bench.session),
    )
    assert (again.text, again.tools) == (head.text, head.tools)
    assert WindowPresence(bench.session).of(record)[0] == "in window"


async def test_a_killed_run_gets_a_truthful_receipt(amos, open_bench, server, work, notes, home):
    write(work, ["shell.execute", "create_reminder"], sources=[source()], evaluation=BOUNDARY)
    waits = "touch began; while [ ! -e over ]; do sleep 0.05; done"
    server.say(call("create_reminder", title="Pay"), call("shell.execute", command=waits))
    words = ["agent", "run", "checker.agent", "--source", "notes=a.csv", "--mode", "auto", *amos.endpoint]
    bench = await open_bench()
    with subprocess.Popen([*AMOS, *words], cwd=work, stderr=subprocess.DEVNULL) as process:
        try:
            await until((work / "began").exists, 90)
            assert "No worker has run yet" in await command(bench, "/agent receipts")  # it is still going
        finally:
            process.send_signal(signal.SIGKILL)
            (work / "over").touch()
    shown = await command(bench, "/agent receipt")
    for line in (
        "failed, actions unknown",
        "2 calls",
        "read notes",
        "⊘ skipped inside",
        "✓ create_reminder",
        "? shell",
    ):
        assert line in shown


async def test_a_host_recovers_a_run_that_was_killed_in_a_model_call(server, work):
    server.say(Say(text="Hel", hold=(hold := threading.Event())))
    path, runs = write(work), work / "runs.db"
    program = f"""
import asyncio, pathlib
from amos_tui import api
async def main():
    async with api.Runner(base_url={server.url!r}, storage=pathlib.Path({json.dumps(str(runs))})) as runner:
        await runner.run(api.load({json.dumps(str(path))}))
asyncio.run(main())"""
    with subprocess.Popen([AMOS[0], "-c", program], cwd=work) as process:
        try:
            await until(lambda: server.requests, 90)
        finally:
            process.kill()
            hold.set()
    async with api.Runner(storage=runs) as runner:
        (receipt,), again = await runner.recover(), await runner.recover()
    facts = receipt["metadata"]
    assert (receipt["status"], facts["llmCalls"], facts["totalTokens"], again) == ("failed", 1, None, [])
