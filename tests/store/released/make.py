"""Writes this version's store here, with a little of everything: python -m tests.store.released.make FOLDER

FOLDER must not exist yet. Its path is stored as the workspace.
"""

import asyncio
import gzip
import shutil
import sys
from pathlib import Path

from amos_tui import __version__
from amos_tui.headless.turn import one_turn
from amos_tui.schema.discovery import shipped
from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench
from amos_tui.workbench.features.memory import Memory
from amos_tui.workbench.tour.stage import use_script
from amos_tui.workbench.tour.story import STEPS
from tests.support.driving import User


async def write(top):
    shutil.copytree(shipped("data", "tour", "project"), work := top / "billing")
    (home := top / "home").mkdir()
    shutil.copy(shipped("data", "tour", "config.toml"), home)
    async with new_workbench(Launch(workspace=work, home=home, mode="auto"), User()) as bench:
        use_script(bench)
        await bench.feature(Memory).set("notes", "rates", {"JPY": 0}, "Places for each currency")
        shipped_worker = shipped("data", "workers", "meeting-actions.agent").read_text()
        (work / "w.agent").write_text(shipped_worker.replace('"required": true', '"required": false'))
        lines = [
            *(step.line for step in STEPS),
            "/spend cap session cost 5",
            "/session save original",
            "/fork copy",
        ]
        for line in [
            *lines,
            "/rewind 1 conversation --yes",
            "/routine demo",
            "/session new",
            "/agent run w.agent notes",
        ]:
            await one_turn(bench, line, piped=False)
    kept = Path(__file__).with_name(f"{__version__}.db.gz")
    kept.write_bytes(gzip.compress((home / "amos.db").read_bytes(), mtime=0))


if __name__ == "__main__":
    asyncio.run(write(Path(sys.argv[1])))
