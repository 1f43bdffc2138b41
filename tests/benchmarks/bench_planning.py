"""The CPU time to plan a request, early and late in a session: measuring it, deciding whether to fold, and
folding. It uses a real workbench's instructions and tools. Storing and encoding are left out."""

import asyncio
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench
from tests.context.planning import Planner
from tests.support.driving import User

SAMPLE = 100  # steps around each mark


class BenchPlanner(Planner):
    def __init__(self, bench):
        super().__init__(bench.launch.context_window)
        self.bench, self.spec = bench, bench.spec()
        bench.session.state = self.state

    @property
    def budget(self):
        return self.spec.budget(self.bench.session)


def planning_times(planner, turn_length):
    sizes, times = random.Random(1), []
    for step in range(10_000 + SAMPLE // 2):
        if step % turn_length == 0:
            if step:
                planner.answer("The change is made.")
            planner.begin("Make the next change.")
        planner.step(
            sizes.randint(50, min(2000, planner.target.window // 10)), said="I will look at the next file."
        )
        began = time.process_time_ns()
        planner.plan()
        times.append((time.process_time_ns() - began) / 1000)
    return {mark: times[mark - SAMPLE // 2 : mark + SAMPLE // 2] for mark in (100, 10_000)}


async def main(folder):
    os.environ |= {"AMOS_HOME": str(folder / "home"), "HOME": str(folder)}
    for window, turn_length in ((8192, 40), (128_000, 40), (128_000, 20_000), (1_000_000, 40)):
        launch = Launch(
            workspace=folder, base_url="http://127.0.0.1/never-called", model="m", context_window=window
        )
        async with new_workbench(launch, User()) as bench:
            samples = planning_times(BenchPlanner(bench), turn_length)
        name = f"{window // 1000}k window, {'one turn' if turn_length > 10_000 else f'{turn_length} steps a turn'}"
        for label, figure in (("median", statistics.median), ("mean", statistics.mean)):
            for mark, times in samples.items():
                print(f"{name}, {label} at step {mark:,}: {figure(times):.0f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
