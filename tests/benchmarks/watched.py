"""The `amos` command, noting in $STALLS when its event loop was kept from running, and for how long."""

import asyncio
import os
import time

from amos_tui.cli.main import main
from amos_tui.ui.app import AmosApp

TICK = 0.002


def watch(stalls, due):
    if (now := time.monotonic()) - due > TICK:
        print(now, now - due, file=stalls, flush=True)
    asyncio.get_running_loop().call_later(TICK, watch, stalls, now + TICK)


if __name__ == "__main__":
    with open(os.environ["STALLS"], "w") as file:  # noqa: PTH123
        AmosApp.on_ready = lambda app: watch(file, time.monotonic())
        main()
