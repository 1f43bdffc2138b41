"""Esc stops a fork, an export or an import, and nothing of it is left. It does not stop a purge."""

import asyncio
import threading

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.schema.live import Activity
from amos_tui.store import blobs, sessions, stopping
from amos_tui.workbench.runs import STOPPED
from tests.support.driving import send, until
from tests.support.model_server import call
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


async def test_a_purge_shows_that_it_works_and_cannot_be_stopped(launch, server, monkeypatch):
    wipe, began, gate = blobs.wipe, threading.Event(), threading.Event()
    monkeypatch.setattr(blobs, "wipe", lambda db: began.set() or (gate.wait(20) and wipe(db)))
    server.say(call("list_directory"))
    async with running(launch(interactive=True), NARROW) as screen:
        await screen.enter("look")
        await screen.see("Done.")
        await screen.idle()
        await screen.enter("/context evidence purge e1 --yes")
        await until(began.is_set)
        await screen.press("escape")
        await screen.pilot.pause(0.3)
        await screen.see("s · it cannot be stopped")
        gate.set()
        await screen.see("Purged e1.")
