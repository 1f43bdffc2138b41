import pytest

from amos_tui.addons.routines.feature import Routines
from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_data


class RoutineCommands:
    """Routine commands on one workbench."""

    def __init__(self, bench):
        self.bench = bench

    async def __call__(self, words):
        return await execute(self.bench, f"/routine {words}")

    async def run(self, text, params=""):
        (self.bench.workspace.root / "r.toml").write_text(text)
        return await self(f"run r.toml {params}")

    async def progress(self):
        return await self.bench.feature(Routines).service().latest()

    async def inspect(self):
        return as_data(await self("inspect"))


@pytest.fixture
def open_service(open_bench):
    """Each call is a restart: it closes the workbench before, and continues its session."""
    opened = []

    async def restart(**given):
        if opened:
            await opened.pop().__aexit__()
        opened.append(await open_bench(**{"mode": "auto", "resume": True} | given))
        return RoutineCommands(opened[0])

    return restart


@pytest.fixture
async def service(open_service):
    return await open_service()
