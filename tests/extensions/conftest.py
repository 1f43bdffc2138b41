import json
import sys
import textwrap
from pathlib import Path

import pytest

from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import Announcement, Channel
from amos_tui.wiring import new_workbench
from tests.support.driving import logged, send
from tests.support.model_server import Say

WIRE_SERVER = str(Path(__file__).with_name("wire_server.py"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def wire(*quirks, **settings):
    return {"command": sys.executable, "args": ["-S", WIRE_SERVER, *quirks], **settings}


def declare(work, **servers):
    write(work / ".mcp.json", json.dumps({"mcpServers": servers}))


async def called(bench, server, *calls):
    """Has the model make these calls in one reply, and returns what became of them."""
    server.say(Say(calls=list(calls)))
    await send(bench)
    return (await logged(bench, ToolFinished))[-len(calls) :]


@pytest.fixture
async def start(launch, user):
    """Opens a workbench, whose `said` holds what it announced."""
    opened = []

    async def open_one(**given):
        channel, said = Channel(), []
        channel.subscribe(lambda signal: isinstance(signal, Announcement) and said.append(signal.text))
        bench = await new_workbench(launch(**given), user, channel).__aenter__()
        bench.said = said
        opened.append(bench)
        return bench

    yield open_one
    for bench in opened:
        await bench.__aexit__()
