"""The process of `amos acp`: its pipes, its signals and its end."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import cast

from acp import Agent
from acp.agent.connection import AgentSideConnection
from acp.stdio import stdio_streams

from amos_tui.acp.agent import AmosAgent
from amos_tui.schema.launch import Launch


def serve(launch: Launch) -> None:
    """Serve one editor, until it closes stdin or sends a signal. Open runs record how they ended."""
    asyncio.run(_serve(launch))


async def _serve(launch: Launch) -> None:
    reader, writer = await stdio_streams()
    _keep_others_off_the_pipes()
    agent = AmosAgent(launch)
    served = cast(Agent, agent)  # the type has the optional methods too
    connection = AgentSideConnection(served, writer, reader, listening=False, observers=[agent.observe])
    listening = asyncio.create_task(connection.listen())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, listening.cancel)
    try:
        with suppress(asyncio.CancelledError, ConnectionError):
            await listening
    finally:
        await agent.close_all()
        await connection.close()


def _keep_others_off_the_pipes() -> None:
    """Point stdout at stderr, and stdin at nothing.

    The protocol has its own copies of both, so no `print` or child process can write into it or read from it.
    """
    os.dup2(2, 1)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
