"""A stop can land at any await. Each seed stops the same run after another number of turns of the event loop."""

import asyncio
from random import Random

import pytest

from amos_tui.agent.run import Run
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Prompt
from amos_tui.session.journal import Session
from amos_tui.session.opening import sub_run
from amos_tui.store import events, sessions
from tests.fuzz import seeds
from tests.support.driving import send
from tests.support.model_server import Say

STOPS = 25


def model(request):
    task = request.messages[-1]["content"]
    if task not in ("outer", "inner"):
        return "Done."
    calls = [("list_directory", {}), ("bash", {"command": "echo ran >> ledger"}), ("glob", {"pattern": "*"})]
    return Say("Working.", [*calls, *[("delegate", {"task": "inner"})] * (task == "outer")])


async def side_by_side(bench):
    async with asyncio.TaskGroup() as group:
        for _ in range(3):
            group.create_task(
                Run(sub_run(bench.session, "part"), bench.spec(), Prompt(text="inner")).execute()
            )


@pytest.mark.parametrize("seed", seeds(1))
async def test_a_stop_at_any_await_leaves_every_log_closed_and_truthful(seed, open_bench, server, work):
    rng, bench, server.otherwise = Random(seed), await open_bench(mode="auto"), model
    for _ in range(STOPS):
        await bench.switch_session(None)
        (work / "ledger").write_text("")
        signals = []
        unsubscribe = bench.channel.subscribe(signals.append)
        parallel = rng.random() < 0.3
        running = asyncio.ensure_future(
            bench.runs.operate("parts", lambda: side_by_side(bench)) if parallel else send(bench, "outer")
        )
        wanted = rng.randint(1, 9 if parallel else 40)
        while len(signals) < wanted and not running.done():
            await asyncio.sleep(0)
        for _ in range(rng.choice([1, 1, 3])):  # an impatient user presses Esc again
            for _ in range(rng.randrange(8)):
                await asyncio.sleep(0)
            stopping = asyncio.ensure_future(bench.runs.stop())
        await asyncio.gather(running, stopping)
        unsubscribe()

        commands = []
        for info in [bench.session.info, *await bench.store.read(sessions.sub_runs, bench.session.id)]:
            await (stored := Session(bench.store, info, bench.secrets)).load()
            state = stored.state
            assert not (state.running or state.awaited_calls or state.started_tools or state.open_requests)
            finished = [e.event for e in await bench.store.read(events.latest, info.id, (ToolFinished,))]
            assert len({event.call_id for event in finished}) == len(finished)
            commands += [event.outcome for event in finished if event.tool == "bash"]
        ran = (work / "ledger").read_text().count("ran")
        assert sum(o.ok for o in commands) <= ran <= sum(o.completion != "not_started" for o in commands)
        assert (await send(bench, "go on")).status == "done"
