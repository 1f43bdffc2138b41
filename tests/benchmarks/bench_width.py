"""Turns, tools and commands without a screen, at a usual size and at ten times that.

Each is called three times. The figures are the first call, the best, and the longest that the event loop
was kept from running in any.
"""

import asyncio
import gc
import os
import shutil
import subprocess
import sys
import time
from itertools import count

from msgspec.structs import replace

from amos_tui.commands.registry import execute
from amos_tui.headless.nobody import Nobody
from amos_tui.tools.tool import ToolContext
from amos_tui.wiring import new_workbench
from tests.benchmarks.stage import populate, stage
from tests.support.driving import AMOS, ROOT, send

rows: dict[str, list[str]] = {}


async def measure(name, work, after=None):
    times, stalls = [], [0.0]

    async def watch():
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.002)
            stalls.append(time.perf_counter() - before - 0.002)

    for _ in range(3):
        watcher = asyncio.create_task(watch())
        await asyncio.sleep(0)
        began = time.perf_counter()
        await work()
        times.append(time.perf_counter() - began)
        await asyncio.sleep(0.003)
        watcher.cancel()
        if after:
            await after()
    rows.setdefault(name, []).append(
        f"{times[0] * 1000:.0f}, {min(times) * 1000:.0f} ({max(stalls) * 1000:.0f})"
    )


async def tools(bench):
    limits = {"result_tokens": 12_000, "deliberate_tokens": 40_000}
    context = ToolContext(
        session=bench.session, workspace=bench.workspace, interaction=Nobody(), call_id="c", **limits
    )
    calls = {
        "read_file": {"file_path": "big.py"},
        "edit_file": {"file_path": "big.py", "old_string": "value_77 =", "new_string": "value_77 = 1 +"},
        "write_file": {"file_path": "copy.py", "content": (bench.workspace.root / "big.py").read_text()},
        "glob": {"pattern": "**/file77.py"},
        "grep": {"pattern": "needle"},
        "list_directory": {"path": "src"},
        "bash": {"command": "cat big.py"},
        "evidence_search": {"query": "return"},
    }
    for name, arguments in calls.items():

        async def run(name=name, arguments=arguments):
            await (await bench.all_tools()[name].prepare(arguments, context)).run()

        await measure(f"tool {name}", run)
    if shutil.which("rg"):
        await measure("ripgrep alone", lambda: program(bench.launch, "rg", "-n", "needle", "."))


async def commands(bench):
    names, session = count(), bench.session.info
    for line in (
        "/context",
        "/context breakdown",
        "/context evidence",
        "/spend",
        "/history",
        "/diff",
        "/rewind",
    ):
        await measure(line, lambda line=line: execute(bench, line))
    for suffix in ("md", "amos"):
        await measure(
            f"/export .{suffix}", lambda suffix=suffix: execute(bench, f"/export out{next(names)}.{suffix}")
        )
    await measure("/fork", lambda: execute(bench, "/fork"), lambda: bench.switch_session(session))
    await execute(bench, "/fork")
    await measure("/rewind 3 both", lambda: execute(bench, "/rewind 3 both --yes"))
    await bench.switch_session(session)
    await bench.session.update_info()


async def program(launch, *command):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"AMOS_HOME": str(launch.home), "PYTHONPATH": str(ROOT)}
    process = await asyncio.create_subprocess_exec(*command, cwd=launch.workspace, env=environment, **quiet)
    assert await process.wait() == 0, command


async def main():
    sys.setswitchinterval(0.001)  # as the workbench does, like the freezing below
    for scale in (1, 10):
        with stage() as (server, launch):
            await populate(launch, server, scale)
            launch = replace(launch, resume=True)
            for api in ("chat", "responses", "messages"):
                async with new_workbench(replace(launch, api=api), Nobody()) as bench:
                    await bench.providers.provider(bench.spec().route.target)
                    gc.freeze()
                    await measure(f"a turn on {api}", lambda bench=bench: send(bench))
            async with new_workbench(launch, Nobody()) as bench:
                await tools(bench)
                await commands(bench)
            endpoint = ("--base-url", server.url, "--model", "m", "-c")
            for name, words in (
                ("--help", ["--help"]),
                ("run /status", ["run", *endpoint, "/status"]),
                ("run PROMPT", ["run", *endpoint, "hi"]),
            ):
                await measure(
                    f"amos {name}", lambda launch=launch, words=words: program(launch, *AMOS, *words)
                )
    print("| ms: first, best (longest stall) | usual | ten times |\n|---|---|---|")
    print("\n".join(f"| {name} | {' | '.join(figures)} |" for name, figures in rows.items()))


if __name__ == "__main__":
    asyncio.run(main())
