"""The evidence browser over a large store: `python -m tests.benchmarks.bench_evidence [--records 100000]`.

Each record is 10 KB of words with a natural (Zipf) distribution, so 100,000 of them make 1 GB."""

import argparse
import asyncio
import random
import string
import tempfile
import time
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from amos_tui.commands.registry import execute
from amos_tui.evidence.indexing import catch_up
from amos_tui.evidence.removal import size_on_disk
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.evidence import Capture, EvidenceRecord
from amos_tui.schema.launch import Launch
from amos_tui.ui.views.evidence import EvidenceBrowser
from amos_tui.wiring import new_workbench
from tests.support.model_server import ModelServer
from tests.support.screens import running

RECORD_BYTES = 10_000
REPEATS = 5
chance = random.Random(3)
WORDS = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(50_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
LINES = [" ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=12)) for _ in range(100_000)]
QUERIES = {
    "the commonest word": WORDS[0],
    "a rare word": WORDS[20_000],
    "three letters": WORDS[3][:3],
    "two common words": f"{WORDS[0]} {WORDS[1]}",
    "a whole line": LINES[0],
    "a word of the oldest record": "marker1x",
    "C++": "C++",
    "no match": "zzzzqqqq",
}


def record(session, number):
    text = f"marker{number}x {'C++' * (number % 1000 == 1)}\n" + "\n".join(chance.choices(LINES, k=160))
    body = text.encode()[:RECORD_BYTES]
    made = EvidenceRecord(
        session=session, number=number, at=time.time(), tool="bash", summary=f"step {number}", size=len(body)
    )
    return Capture(record=made, body=body, digest=sha256(body).digest())


async def timed(start, done):
    """Milliseconds on the clock, and of this process's CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    start()
    while not done():
        await asyncio.sleep(0.002)
    return (time.perf_counter() - wall) * 1000, (time.process_time() - cpu) * 1000


def report(name, times):
    print(f"{name}: {median(wall for wall, _ in times):.0f} ms")
    print(f"{name}, CPU: {median(cpu for _, cpu in times):.0f} ms")


async def fill(bench, count):
    for first in range(1, count + 1, 1000):
        batch = [record(bench.session.id, n) for n in range(first, min(first + 1000, count + 1))]
        await bench.session.append(Noticed(text="filled"), captures=batch)
    await catch_up(bench.store)


async def measure(folder, count, url):
    launch = Launch(workspace=folder, home=folder / "home")
    async with new_workbench(launch, Nobody()) as bench:
        began = time.process_time()
        await fill(bench, count)
        print(f"records: {count} records\ntext: {count * RECORD_BYTES / 1e6:.0f} MB")
        rate = count * RECORD_BYTES / 1e6 / (time.process_time() - began)
        print(f"making, storing and indexing: {rate:.1f} MB per CPU second")
        print(f"store: {size_on_disk(bench.store) / 1e6:.0f} MB")
    async with running(
        replace(launch, interactive=True, resume=True, base_url=url, model="test-model")
    ) as screen:
        app, times = screen.app, []
        await screen.idle()

        def listed():
            return isinstance(app.screen, EvidenceBrowser) and app.screen.rows.items and app.screen.rows.rows

        for _ in range(REPEATS):
            if listed():
                await screen.press("escape")
            times.append(await timed(lambda: app.front.main.action_view("evidence"), listed))
            await screen.pilot.pause(0.1)
        report("first opening", times[:1])
        report("opening", times)
        for name, query in QUERIES.items():
            report(f"search for {name}", [await search(screen, query) for _ in range(REPEATS)])
        began = time.perf_counter()
        await execute(screen.bench, "/context evidence purge e2 --yes")
        print(f"purging a record: {time.perf_counter() - began:.1f} s")


async def search(screen, query):
    """Until a screenful of hits is drawn, or the search has ended."""
    browser = screen.app.screen
    browser.field.value = ""
    await screen.pilot.pause(0.1)
    before = browser.rows.items

    def first_page():
        items = browser.rows.items
        ended = not any(worker.group == "filling" and not worker.is_finished for worker in screen.app.workers)
        return items is not before and (len(items) >= browser.rows.size.height or ended)

    return await timed(lambda: setattr(browser.field, "value", query), first_page)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as scratch, ModelServer() as server:
        asyncio.run(measure(Path(scratch), parser.parse_args().records, server.url))
