"""What a custom tool call and a hook take, from the arguments to the result, and what waits between calls."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from amos_tui.headless.nobody import Nobody
from amos_tui.schema.launch import Launch
from amos_tui.schema.messages import ToolCall
from amos_tui.tools.tool import Action, ToolContext
from amos_tui.wiring import new_workbench
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features.user_hooks import UserHooks

CALLS = 100
HELPER = "def _helper{0}(items):\n    kept = [item for item in items if item]\n    return len(kept) + {0}\n\n"
TOOLS = {
    "plain": "def plain(text: str) -> str:\n    return text\n",
    "awaited": "async def awaited(text: str) -> str:\n    return text\n",
    "standard_imports": "import csv, datetime, sqlite3, urllib.request\ndef standard_imports(text: str): return text",
    "runs_a_program": "import subprocess\ndef runs_a_program(text: str):\n    subprocess.run(['true'])\n",
    "of_100_lines": "".join(map(HELPER.format, range(25))) + "def of_100_lines(text: str): return text",
    "of_1000_lines": "".join(map(HELPER.format, range(250))) + "def of_1000_lines(text: str): return text",
    "imports_a_package": "import yaml\ndef imports_a_package(text: str): return text",
}


async def report(name, work, calls=CALLS, each=1, pause=0.02):
    """The pause stands for the model's reply."""
    seconds = []
    for _ in range(calls + 1):
        await asyncio.sleep(pause)
        began = time.perf_counter()
        await work()
        seconds.append((time.perf_counter() - began) * 1000 / each)
    first, *rest = seconds
    p95 = statistics.quantiles(rest, n=20, method="inclusive")[-1]
    print(f"{name}: first {first:.1f} ms, then median {statistics.median(rest):.1f} ms, p95 {p95:.1f} ms")


async def main(root):
    for folder in ("work", "home/tools", "home/hooks"):
        (root / folder).mkdir(parents=True)
    for name, code in TOOLS.items():
        (root / f"home/tools/{name}.py").write_text(code)
    (root / "home/hooks/guard.py").write_text("def before_tool(event):\n    return None\n")
    launch = Launch(
        workspace=root / "work", home=root / "home", base_url="http://127.0.0.1:9/v1", model="none"
    )
    async with new_workbench(launch, Nobody()) as bench:
        began = time.perf_counter()
        await bench.prepare_run(RunRequest())
        print(
            f"preparing the first run, with {len(TOOLS)} files: {(time.perf_counter() - began) * 1000:.0f} ms"
        )
        context = ToolContext(
            session=bench.session,
            workspace=bench.workspace,
            interaction=bench.interaction,
            call_id="1",
            result_tokens=1000,
            range_tokens=1000,
        )
        tools = bench.all_tools()

        async def call(name, text="a"):
            result = await (await tools[name].prepare({"text": text}, context)).run()
            assert result.outcome.ok, result.content

        async def hook():
            glob, action = (
                ToolCall(id="1", name="glob", arguments="{}"),
                Action(summary="", effect="read", run=None),
            )
            assert await bench.feature(UserHooks).before_tool(bench.session, glob, action) is None

        await report("a hook", hook)
        await report("a hook, with no pause between calls", hook, pause=0)
        await report("a tool, with no pause between calls", lambda: call("plain"), pause=0)
        for name in TOOLS:
            await report(f"a tool, {name.replace('_', ' ')}", lambda name=name: call(name))
        await report("a tool, 1 MB in and out", lambda: call("plain", "a" * 10**6), 20)
        for count in (8, 80):
            together = lambda count=count: asyncio.gather(*(call("plain") for _ in range(count)))  # noqa: E731
            await report(f"{count} calls at once, each", together, 5, count)
        waiting = [child for child in psutil.Process().children() if "fork_server" in str(child.cmdline())]
        print("waiting servers:", ", ".join(f"{each.memory_info().rss / 2**20:.0f} MiB" for each in waiting))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
