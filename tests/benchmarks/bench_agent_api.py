"""The agent from Python, at a usual size and ten times that, with the longest pause of the host's event loop."""

import asyncio
import multiprocessing
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import psutil

from amos_tui import api
from tests.support.model_server import ModelServer, Say, call


def serve(addresses):
    """The model, in a process of its own. It takes `calls N` and `words N`."""

    def reply(request):
        last = max(n for n, message in enumerate(request.messages) if message["role"] == "user")
        kind, count = request.messages[last]["content"].split()[-2:]
        if kind == "words":
            return Say("word " * int(count))
        made = sum(message["role"] == "tool" for message in request.messages[last:])
        return call("tally", n=made) if made < int(count) else "Counted."

    server = ModelServer()
    server.otherwise = reply
    addresses.put(server.url)
    server.serve_forever()


async def tally(n: int) -> int:
    """Count one."""
    return n


@asynccontextmanager
async def timed(name, count=1):
    longest = 0

    async def watch():
        nonlocal longest
        while True:
            before = time.thread_time()  # by CPU time, so that a busy machine adds nothing
            await asyncio.sleep(0.005)
            longest = max(longest, time.thread_time() - before)

    watcher, began, cpu = asyncio.create_task(watch()), time.perf_counter(), time.process_time()
    await asyncio.sleep(0)
    yield
    wall, cpu = time.perf_counter() - began, time.process_time() - cpu
    await asyncio.sleep(0.01)
    watcher.cancel()
    each = f"{wall * 1000 / count:.1f} ms{' each' * (count > 1)}"
    print(f"{name}: {each}, CPU {cpu * 1000 / count:.1f} ms, longest pause {longest * 1000:.0f} ms")


async def run(agent, prompt, **options):
    result = await agent.run(prompt, **options)
    assert result.status == "done", result.reason


async def main(root, url):
    def agent(folder="work", **options):
        (root / folder).mkdir(exist_ok=True)
        tools = [api.Tool.of(tally, read_only=True)]
        return api.Agent(root / folder, home=root / "home", base_url=url, model="m", tools=tools, **options)

    async with timed("The first agent: open, a turn, its capabilities and close"), agent() as first:
        await run(first, "words 1")
        await first.capabilities()
    async with timed("Another: open, a turn and close", 5):
        for _ in range(5):
            async with agent() as later:
                await run(later, "words 1")
    for scale in (1, 10):
        async with agent() as one, timed(f"{20 * scale} turns", 20 * scale):
            for _ in range(20 * scale):
                await run(one, "words 50")
        async with timed("  resuming them, a turn and close"), agent(session=one.session_id) as again:
            await run(again, "words 1")
        async with agent() as one:
            await run(one, "words 1")
            async with timed(f"A turn of {20 * scale} tool calls", 20 * scale):
                await run(one, f"calls {20 * scale}")
            async with (
                timed(f"A stream of {2000 * scale:,} words"),
                one.stream(f"words {2000 * scale}") as events,
            ):
                assert [event async for event in events][-1]["status"] == "done"
        memory, count = psutil.Process().memory_info().rss, 5 * scale
        async with (
            timed(f"{count} agents at once: open, 3 calls and close", count),
            AsyncExitStack() as stack,
        ):
            many = await asyncio.gather(*(stack.enter_async_context(agent(f"w{n}")) for n in range(count)))
            await asyncio.gather(*(run(each, "calls 3") for each in many))
            memory = psutil.Process().memory_info().rss - memory
        print(f"  memory: {memory / 2**20 / count:.1f} MiB each")


if __name__ == "__main__":
    addresses = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(addresses,), daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve(), addresses.get()))
