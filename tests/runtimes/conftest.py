import asyncio
from contextlib import ExitStack

import pytest

from amos_tui.addons.runtimes.drivers import hosted
from tests.runtimes.subjects import make_subject
from tests.support.driving import send, until


@pytest.fixture
def subject(request, server, work, home, monkeypatch):
    """The runtime that the test is parametrized with, chosen in config.toml."""
    monkeypatch.setattr(hosted, "FIRST_BACKOFF_SECONDS", 0.001)
    with ExitStack() as stack:
        made = make_subject(request.param, server, work, stack, monkeypatch)
        made.configure(home)
        yield made


@pytest.fixture
def start(open_bench):
    """Opens a workbench that has only what config.toml gives it."""
    return lambda **given: open_bench(**{"base_url": None, "model": None} | given)


@pytest.fixture
def mid_command(server, work):
    """Starts a turn, and returns its task once its command runs. That ends when the file `go` appears."""

    async def begin(bench, subject, *afterwards):
        command = "echo once >> started; for n in $(seq 1200); do [ -e go ] && break; sleep 0.05; done; echo released"
        server.say(subject.shell(command), *afterwards)
        task = asyncio.create_task(send(bench, "Take your time."))

        def seen():
            return any("started" in tool.summary for tool in bench.session.state.started_tools.values())

        await until(lambda: ((work / "started").exists() and seen()) or task.done(), 60)
        assert not task.done(), task.result()
        return task

    yield begin
    (work / "go").touch()
