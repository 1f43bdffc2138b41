"""Binding and querying a folder of 1,000 documents, 50 MB in all."""

import asyncio
import random
import string
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.follow_up import Earlier
from amos_tui.addons.workers.retrieval import gather
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench
from tests.support.driving import User
from tests.workers.making import source, write

DOCUMENTS, SIZE = 1000, 50_000


def write_documents(folder):
    """Words are as unevenly common as in prose. Returns a question with common and rare ones."""
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lines = [" ".join(chance.choices(words, cum_weights=weights, k=14)) for _ in range(40_000)]
    for number in range(DOCUMENTS):
        path = folder / f"{number % 20}" / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(chance.choices(lines, k=SIZE // 60))[:SIZE])
    return " ".join(words[rank] for rank in (0, 1, 2, 5, 20, 80, 300, 2000, 9000, 20_000))


async def main(folder):
    question = write_documents(folder / "docs")
    launch = Launch(
        workspace=folder, home=folder / "home", base_url="http://127.0.0.1:9/v1", model="never-called"
    )
    async with new_workbench(launch, User()) as bench:
        feature = bench.feature(Workers)
        worker = await feature.find(str(write(folder, sources=[source(kind="folder")])))
        await feature.plan(worker, WorkerInputs())  # the imports are no part of it
        for name in ("first", "again", "after one change"):
            began, used = time.perf_counter(), time.process_time()
            plan = await feature.plan(worker, WorkerInputs(sources={"notes": "docs"}))
            assert await gather(feature.host(), plan, question, Earlier())
            print(f"bind and query, {name}: {(time.perf_counter() - began) * 1000:.0f} ms")
            print(f"bind and query, {name}, CPU: {(time.process_time() - used) * 1000:.0f} ms")
            if name == "again":
                (folder / "docs/0/0.md").write_text(question)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
