"""Removals in a small store and a large one, and indexing binary output.

`python -m tests.benchmarks.bench_removal [--sessions 1000]`. A session has 100 steps and 1 MB of text.
"""

import argparse
import asyncio
import time
from contextlib import asynccontextmanager
from random import Random

from amos_tui.commands.registry import execute
from amos_tui.evidence.capture import capture
from amos_tui.evidence.indexing import catch_up
from amos_tui.evidence.removal import size_on_disk
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.events.conversation import ModelReplied
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.evidence import MAX_RECORD_BYTES
from amos_tui.schema.messages import Message
from amos_tui.schema.outcomes import Outcome
from amos_tui.session.journal import Session
from amos_tui.session.opening import new_info
from amos_tui.wiring import new_workbench
from tests.benchmarks.bench_evidence import LINES
from tests.benchmarks.stage import stage

STEPS, TICK = 100, 0.002


@asynccontextmanager
async def timed(name):
    stalls = [0.0]

    async def watch():
        while True:
            due = time.perf_counter() + TICK
            await asyncio.sleep(TICK)
            stalls.append(time.perf_counter() - due)

    watcher, wall, cpu = asyncio.create_task(watch()), time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    watcher.cancel()
    print(f"{name}: {wall * 1000:,.0f} ms, CPU {cpu * 1000:,.0f} ms, worst stall {max(stalls) * 1000:.0f} ms")


async def add_session(bench, rng):
    session = Session(bench.store, new_info(str(bench.workspace.root)), bench.secrets)
    for step in range(STEPS):
        said, output = ("\n".join(rng.choices(LINES, k=lines)) for lines in (12, 108))
        made = capture(session, "bash", f"step {step}", output)
        facts = {"call_id": "c", "tool": "bash", "summary": f"step {step}", "effect": "read"}
        await session.append(
            ModelReplied(message=Message(role="assistant", text=said)),
            ToolFinished(**facts, outcome=Outcome(), text=output, evidence=made.record.number),
            captures=[made],
        )
    session.lock.release()
    return session.id


async def removals(launch, count):
    async with new_workbench(launch, Nobody()) as bench:
        rng = Random(0)
        ids = [await add_session(bench, rng) for _ in range(count)]
        await catch_up(bench.store)
        print(f"{count:,} sessions, in a store of {size_on_disk(bench.store) / 1e6:,.0f} MB")
        for name, line in {
            "purging a record": f"/context evidence purge {ids[count // 4]}:e50 --yes",
            "deleting a session": f"/session delete {ids[count // 2]} keep-evidence --yes",
            "and its evidence": f"/session delete {ids[count * 3 // 4]} purge-evidence --yes",
        }.items():
            async with timed(name):
                await execute(bench, line)
            async with timed("  indexing afterwards"):
                await catch_up(bench.store)


async def binary_output(launch):
    async with new_workbench(launch, Nobody()) as bench:
        made = capture(bench.session, "bash", "noise", Random(0).randbytes(MAX_RECORD_BYTES))
        async with timed("storing 64 MiB of random bytes"):
            await bench.session.append(captures=[made])
        async with timed("indexing them"):
            await catch_up(bench.store)
        print(f"store: {size_on_disk(bench.store) / 2**20:.0f} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=200)
    for sessions in (20, parser.parse_args().sessions):
        with stage() as (_, launch):
            asyncio.run(removals(launch, sessions))
    with stage() as (_, launch):
        asyncio.run(binary_output(launch))
