"""Everything else that users call, at a usual size and at ten times that.

Each figure is the best of three, with the longest that the event loop was kept from running.
"""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from random import Random

from msgspec.structs import replace

from amos_tui.commands.registry import execute
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.schema.launch import Launch
from amos_tui.schema.messages import Message
from amos_tui.session.journal import Session
from amos_tui.session.opening import new_info
from amos_tui.tools.tool import ToolContext
from amos_tui.workbench.bench import Workbench
from tests.benchmarks.race import corpus
from tests.support.driving import AMOS, ROOT, send
from tests.support.model_server import ModelServer, call
from tests.support.screens import running, screen_text

FILES, TURNS, SESSIONS, LINES = 2000, 30, 500, 2000  # the usual size
rows: dict[str, list[str]] = {}


async def measure(name, work, after=None):
    best = (float("inf"), 0)
    for _ in range(3):
        stalls = [0.0]

        async def watch(stalls=stalls):
            while True:
                before = time.perf_counter()
                await asyncio.sleep(0.002)
                stalls.append(time.perf_counter() - before - 0.002)

        watcher = asyncio.create_task(watch())
        await asyncio.sleep(0)
        began = time.perf_counter()
        await work()
        took = time.perf_counter() - began
        await asyncio.sleep(0.003)
        watcher.cancel()
        best = min(best, (took, max(stalls)))
        if after:
            await after()
    rows.setdefault(name, []).append(f"{best[0] * 1000:.0f} ({best[1] * 1000:.0f})")


async def populate(launch, server, scale):
    rng = Random(scale)
    bodies = [corpus.markdown(rng, 1000) for _ in range(40)]
    for n in range(FILES * scale):
        (folder := launch.workspace / f"src/part{n // 50}").mkdir(parents=True, exist_ok=True)
        (folder / f"file{n}.py").write_text(rng.choice(bodies) + "\nneedle = 1\n" * (n % 500 == 0))
    (launch.workspace / ".gitignore").write_text("*.log\nbuild/\n")
    (launch.workspace / "big.py").write_text(
        "".join(f"value_{n} = call({n})\n" for n in range(LINES * scale))
    )
    async with Workbench(launch, Nobody()) as bench:
        for n in range(SESSIONS * scale):
            other = Session(bench.store, new_info(str(bench.workspace.root)), bench.secrets)
            answer = Message(role="assistant", text=rng.choice(bodies))
            await other.append(UserSaid(text=f"topic{n}"), ModelReplied(message=answer))
            other.lock.release()
        for n in range(TURNS * scale):
            server.say(
                call("read_file", file_path=f"src/part{n // 50}/file{n}.py"), rng.choice(bodies)[:1000]
            )
            await send(bench, f"question {n}?")
            server.requests.clear()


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


async def views(launch):
    async with running(replace(launch, interactive=True)) as screen:
        app = screen.app
        await screen.pilot.pause(1)

        async def opened(start, text):
            start()
            while text not in screen_text(app):
                await asyncio.sleep(0.005)

        async def close():
            await screen.press("escape")
            await screen.pilot.pause(0.7)

        conductor = app.main.conductor
        for name, view, text in (
            ("Context view", "context", "largest first"),
            ("Evidence view", "evidence", "Search, or type"),
            ("Task view", "task", "Receipts"),
            ("Routing view", "routing", "Whole session"),
            ("palette", "palette", "Commands and actions"),
            ("session picker", "sessions", "Preview"),
            ("key help", "keys", "Anywhere"),
        ):
            await measure(
                name, lambda view=view, text=text: opened(lambda: conductor.open_view(view), text), close
            )

        async def find():
            await opened(lambda: conductor.open_view("find"), "Find")
            await opened(lambda: setattr(app.focused, "value", "question 1?"), "▌ question 1?")

        async def leave_find():
            await close()
            app.main.transcript.action_bottom()
            await screen.pilot.pause(0.2)

        await measure("find the oldest", find, leave_find)


async def program(launch, *command):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"AMOS_HOME": str(launch.home), "PYTHONPATH": str(ROOT)}
    process = await asyncio.create_subprocess_exec(*command, cwd=launch.workspace, env=environment, **quiet)
    assert await process.wait() == 0, command


@contextlib.contextmanager
def stage():
    with tempfile.TemporaryDirectory() as top, ModelServer() as server:
        (work := Path(top, "work")).mkdir()
        yield (
            server,
            Launch(workspace=work, home=Path(top, "home"), base_url=server.url, model="m", mode="auto"),
        )


async def main():
    sys.setswitchinterval(0.001)  # as the workbench does
    for scale in (1, 10):
        with stage() as (server, launch):
            await populate(launch, server, scale)
            launch = replace(launch, resume=True)
            for api in ("chat", "responses", "messages"):
                async with Workbench(replace(launch, api=api), Nobody()) as bench:
                    await measure(f"a turn on {api}", lambda bench=bench: send(bench))
            async with Workbench(launch, Nobody()) as bench:
                await tools(bench)
                await commands(bench)
            await views(launch)
            endpoint = ("--base-url", server.url, "--model", "m", "-c")
            for name, words in (
                ("--help", ["--help"]),
                ("run /status", ["run", *endpoint, "/status"]),
                ("run PROMPT", ["run", *endpoint, "hi"]),
            ):
                await measure(
                    f"amos {name}", lambda launch=launch, words=words: program(launch, *AMOS, *words)
                )
    print("| ms (longest stall) | usual | ten times |\n|---|---|---|")
    print("\n".join(f"| {name} | {' | '.join(figures)} |" for name, figures in rows.items()))


if __name__ == "__main__":
    asyncio.run(main())
