"""Calling one tool through the whole loop."""

import asyncio

from amos_tui.schema.events.tools import ToolFinished
from tests.support.driving import logged, send, until
from tests.support.model_server import call


async def use(bench, server, name, **arguments):
    """The call's ToolFinished event."""
    server.say(call(name, **arguments), "Done.")
    await send(bench)
    return (await logged(bench, ToolFinished))[-1]


async def cut_off(bench, server, command):
    """Press Esc once `command` has run and the shell hangs, which leaves its outcome unknown."""
    (flag := bench.workspace.root / "up").unlink(missing_ok=True)
    server.say(call("bash", command=hanging(command)))
    running = asyncio.create_task(send(bench))
    await until(flag.exists)
    await bench.runs.stop()
    await running
    return (await logged(bench, ToolFinished))[-1]


def hanging(command):
    return f"{command}; touch up; sleep 60"
