"""What a project's set-up adds to each prompt."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from amos_tui.headless.nobody import Nobody
from amos_tui.schema.launch import Launch
from amos_tui.schema.messages import Prompt
from amos_tui.wiring import new_workbench
from amos_tui.workbench.feature import RunRequest

SKILLS = 100


async def report(name, work):
    seconds = []
    for _ in range(9):
        began = time.perf_counter()
        await work()
        seconds.append(time.perf_counter() - began)
    print(f"{name}: {statistics.median(seconds) * 1000:.1f} ms")


async def main(root):
    launch = Launch(
        workspace=root, home=root / "home", base_url="http://127.0.0.1:9/v1", model="never-called"
    )
    async with new_workbench(launch, Nobody()) as bench:
        await report(
            "preparing a run, with no set-up", lambda: bench.prepare_run(RunRequest(prompt=Prompt(text="hi")))
        )
        (root / "AGENTS.md").write_text("Follow this rule.\n" * 500)
        for number in range(SKILLS):
            (folder := root / f".agents/skills/job{number}").mkdir(parents=True)
            (folder / "SKILL.md").write_text(
                f"---\ndescription: Does job {number}\n---\n" + "A step.\n" * 200
            )
        await report(
            f"preparing a run, with {SKILLS} skills",
            lambda: bench.prepare_run(RunRequest(prompt=Prompt(text="hi"))),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
