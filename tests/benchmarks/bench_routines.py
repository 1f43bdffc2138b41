"""What a 1,000-item `map` costs for each item, against a model server in another process that answers at once."""

import asyncio
import json
import multiprocessing
import tempfile
import time
from pathlib import Path

from amos_tui.commands.registry import execute
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench
from tests.support.model_server import ModelServer

ROUTINE = """
[[tasks]]
name = "each"
map.over = %s
tasks = [{name = "one", prompt = "Describe item {{map.item}}."}]
"""


async def main(folder, url):
    launch = Launch(workspace=folder, home=folder / "home", base_url=url, model="main")
    async with new_workbench(launch, Nobody()) as bench:
        for items in (1, 100, 1000):  # the first loads the SDK
            (folder / "r.toml").write_text(ROUTINE % list(range(items)))
            began, cpu = time.perf_counter(), time.process_time()
            result = await execute(bench, "/routine run r.toml")
            cpu, wall = time.process_time() - cpu, time.perf_counter() - began
            assert json.loads(result.text) == ["Done."] * items
            if items > 1:
                print(f"map of {items}, CPU for an item: {cpu / items * 1000:.2f} ms")
                print(
                    f"map of {items}, wall time for an item, with the server's: {wall / items * 1000:.2f} ms"
                )


if __name__ == "__main__":
    server = ModelServer()
    serving = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    serving.start()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), server.url))
