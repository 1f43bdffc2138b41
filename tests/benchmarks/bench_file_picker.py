"""The `@` picker in a tree of 100,000 files: from a key to the painted list, in the running app."""

import asyncio
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from textual import events

from amos_tui.schema.launch import Launch
from tests.support.driving import until
from tests.support.screens import running

FILES = 100_000
WORDS = ["account", "adapter", "billing", "cache", "client", "config", "driver", "engine", "event", "export"]
WORDS += ["handler", "index", "invoice", "ledger", "model", "network", "order", "parser", "payment", "queue"]
WORDS += ["render", "report", "router", "schema", "server", "session", "store", "tax", "util", "worker"]
QUERIES = ["invoice_parser", "billing/tax", "srvhndlr", "paymentqueueworkerpy", "eeeeeeeeeeee", "zzzqqq"]


def plant(root):
    rng = random.Random(1)
    (root / ".gitignore").write_text("*.log\n*.pyc\nbuild/\ndist/\n/coverage\n.cache/\n")
    for number in range(FILES // 20):
        folder = root.joinpath(*rng.choices(WORDS, k=rng.randint(2, 4)))
        folder.mkdir(parents=True, exist_ok=True)
        for each in range(20):
            os.close(os.open(folder / f"{'_'.join(rng.choices(WORDS, k=2))}_{number}_{each}.py", os.O_CREAT))


async def measure(root):
    launch = Launch(workspace=root / "work", home=root / "home", base_url="http://127.0.0.1:9/v1", model="m")
    async with running(launch) as screen:
        app, composer = screen.app, screen.app.front.main.composer
        await screen.idle()
        files, painted = composer._desk.files, asyncio.Event()

        async def key(character):
            """Until the list for this key has been painted: the time on the clock, and on the CPU."""
            popup, before, ended = composer.popup, composer.popup.offer, []

            def note_frame():
                if popup.offer is not before and (popup.rows or not popup.offer) and not ended:
                    ended.extend((time.perf_counter(), time.process_time()))
                    painted.set()

            app.post_display_hook = note_frame
            painted.clear()
            began = time.perf_counter(), time.process_time()
            app.post_message(events.Key(character, character))
            await painted.wait()
            return [(end - start) * 1000 for start, end in zip(began, ended, strict=True)]

        began = time.perf_counter()
        await key("@")
        await until(lambda: composer.popup.items)
        print(f"first files offered: {(time.perf_counter() - began) * 1000:.0f} ms")
        await until(lambda: not files.listing, 100)
        print(f"whole tree listed: {time.perf_counter() - began:.1f} s")
        times = []
        for query in QUERIES:
            for character in query:
                if not composer.popup.offer:
                    break  # nothing matched, so the list has closed
                await asyncio.sleep(0.1)
                times.append(await key(character))
            await screen.press("ctrl+u")
            await screen.pilot.pause(0.1)
            files.listed_at = time.monotonic()
            times.append(await key("@"))
    for name, column in zip(("key to list", "key to list, CPU"), zip(*times, strict=True), strict=True):
        print(f"{name}, median: {statistics.median(column):.1f} ms")
        print(f"{name}, p95: {statistics.quantiles(column, n=20)[-1]:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (work := Path(scratch, "work")).mkdir()
        plant(work)
        asyncio.run(measure(Path(scratch)))
