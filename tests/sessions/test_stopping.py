"""Esc stops a fork, an export or an import, and nothing of it is left. A stopped removal removes nothing."""

import asyncio
import threading

import pytest

from amos_tui.commands.registry import execute
from amos_tui.evidence.indexing import catch_up
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.schema.live import Activity
from amos_tui.session.queries import search_sessions
from amos_tui.store import erasing, evidence_index, retention, sessions, stopping
from amos_tui.workbench.runs import STOPPED
from tests.support.driving import send, until
from tests.support.model_server import call
from tests.support.records import files_holding, keep, typed
from tests.support.screens import NARROW, running


@pytest.mark.parametrize("line", ["/fork", "/import whole.amos", "/export part.amos", "/export part.md"])
async def test_stopped_work_leaves_no_session_and_no_file(bench, work, line):
    await bench.session.append(*(UserSaid(text=f"prompt {n}") for n in range(2000)))
    await execute(bench, "/export whole.amos")
    session, signals, gate = bench.session, [], threading.Event()
    bench.channel.subscribe(signals.append)
    held_up = asyncio.gather(
        *(run(lambda db: gate.wait(20)) for run in (bench.store.read, bench.store.write))
    )
    command = asyncio.create_task(execute(bench, line))
    await until(lambda: any(isinstance(signal, Activity) for signal in signals))
    asyncio.get_running_loop().call_later(0.05, gate.set)
    await bench.runs.stop()
    await held_up
    assert await command == STOPPED and bench.session is session
    assert len(await bench.store.read(sessions.recent, str(work), 9)) == 1
    assert [path.name for path in work.iterdir()] == ["whole.amos"]
    assert (await send(bench)).status == "done"


async def test_a_stop_that_comes_too_late_does_not_hide_the_result(bench):
    began, gate = threading.Event(), threading.Event()
    work = asyncio.create_task(stopping.write(bench.store, lambda db: began.set() or gate.wait(20)))
    await until(began.is_set)
    for _ in range(2):
        work.cancel()
        await asyncio.sleep(0)
    gate.set()
    assert await work is True


@pytest.mark.parametrize(
    "line", ["/context evidence purge e1 --yes", "/session delete {} purge-evidence --yes"]
)
async def test_a_stopped_removal_removes_nothing(bench, line, monkeypatch):
    await keep(bench, "the heron flew")
    await bench.session.append(*(UserSaid(text=f"prompt {n}") for n in range(2000)))
    await catch_up(bench.store)
    session, forget, began, gate = (
        bench.session.id,
        evidence_index.forget,
        threading.Event(),
        threading.Event(),
    )

    def held_up(db, *given):
        forget(db, *given)
        began.set()
        gate.wait(20)
        db.execute("SELECT sum(seq) FROM events").fetchall()

    monkeypatch.setattr(evidence_index, "forget", held_up)
    command = asyncio.create_task(typed(bench, line.format(session)))
    await until(began.is_set)
    asyncio.get_running_loop().call_later(0.05, gate.set)
    await bench.runs.stop()
    assert (await command).startswith("Stopped. Nothing was")
    assert "heron" in await typed(bench, "/context evidence search flew")
    assert [info.id for info, _ in await search_sessions(bench.store, "prompt 1999", None, 9)] == [session]


async def test_a_purge_that_is_stopped_too_late_is_finished_and_says_so(launch, server, monkeypatch):
    wipe, began, gate = erasing.wipe, threading.Event(), threading.Event()
    monkeypatch.setattr(erasing, "wipe", lambda db: began.set() or (gate.wait(20) and wipe(db)))
    server.say(call("list_directory"))
    async with running(launch(interactive=True), NARROW) as screen:
        await screen.enter("look")
        await screen.see("Done.")
        await screen.idle()
        await screen.enter("/context evidence purge e1 --yes")
        await until(began.is_set)
        await screen.see("esc stops")
        await screen.press("escape")
        await screen.pilot.pause(0.3)
        gate.set()
        await screen.see("Purged e1.")


async def test_a_stopped_pruning_says_how_far_it_got_and_leaves_no_trace_of_that(bench, home, monkeypatch):
    for word in ("heron", "egret", "crane"):
        await keep(bench, word)
    expire, began, gate = retention.expire, threading.Event(), threading.Event()
    monkeypatch.setattr(
        retention, "expire", lambda db, at, _: began.set() or (gate.wait(20) and expire(db, at, 1))
    )
    command = asyncio.create_task(typed(bench, "/context evidence prune 0 --yes"))
    await until(began.is_set)
    asyncio.get_running_loop().call_later(0.05, gate.set)
    await bench.runs.stop()
    assert (await command).startswith("Stopped. The content of 1 of 3 records")
    assert not files_holding(home, "heron") and "egret" in await typed(bench, "/context evidence e2")
