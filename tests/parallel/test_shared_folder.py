"""Two sessions in one folder. Each has a store connection of its own, as two processes would."""

import asyncio

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.live import Announcement
from tests.support.driving import send, until
from tests.support.model_server import call

BUSY = "until [ -e ../{0} ]; do echo x > ../busy; done"


@pytest.mark.parametrize(
    "theirs",
    [
        call("write_file", file_path="theirs.txt", content="x"),
        call("bash", command="echo x > theirs.txt"),
        call("bash", command="python3 -c \"open('theirs.txt', 'w')\""),
    ],
)
@pytest.mark.parametrize("forked", [False, True])
async def test_rewinding_one_keeps_what_the_other_did_during_its_command(
    open_bench, model, work, theirs, forked
):
    one, other = await open_bench(mode="auto"), await open_bench(mode="auto")
    model["one"], model["other"] = [call("bash", command=f"echo x > mine.txt; {BUSY.format('go')}")], [theirs]
    running = asyncio.create_task(send(one, "one"))
    await until((work.parent / "busy").exists)
    await send(other, "other")
    (work.parent / "go").touch()
    await running
    if forked:
        await execute(one, "/fork")
    await execute(one, "/rewind 1 both --yes")
    assert [path.name for path in work.iterdir()] == ["theirs.txt"]


async def test_the_other_can_still_rewind_its_own(open_bench, model, work):
    one, other = await open_bench(mode="auto"), await open_bench(mode="auto")
    model["one"] = [call("bash", command=BUSY.format("go"))]
    model["other"] = [call("bash", command="echo x > theirs.txt")]
    running = asyncio.create_task(send(one, "one"))
    await until((work.parent / "busy").exists)
    await send(other, "other")
    (work.parent / "go").touch()
    await running
    await execute(other, "/rewind 1 both --yes")
    assert not list(work.iterdir())


async def test_a_session_is_told_of_another_amos_in_its_folder(open_bench):
    await send(first := await open_bench())
    second, told = await open_bench(), []
    second.channel.subscribe(lambda signal: isinstance(signal, Announcement) and told.append(signal.text))
    await send(second)
    await until(lambda: told)
    assert "Another session is open in this folder" in told[0] and (await send(first)).status == "done"
