import os
import re
import tempfile
import traceback
from contextlib import AsyncExitStack

import hypothesis
import pytest
from pytest_textual_snapshot import SVGImageExtension

from amos_tui.agent import retries
from amos_tui.schema import live
from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench
from tests.support.driving import ROOT, CommandLine, User
from tests.support.model_server import ModelServer

hypothesis.settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis.settings.load_profile("quick")

# A failed snapshot's report embeds the environment, and no test may reach a real account.
for name in list(os.environ):
    if re.search(
        r"KEY|TOKEN|SECRET|^(OPENAI|ANTHROPIC|AZURE|AWS|GOOGLE|CLOUD_ML|SSL_CERT|CLAUDE_CONFIG|CODEX|AMOS(?!_TEST)|XDG)_|^NO_COLOR$|(?i:_proxy$)",
        name,
    ):
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_configure(config):
    config.option.snapshot_dirname = str(ROOT / "snapshots")
    SVGImageExtension.file_extension = "svg"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """$AMOS_HOME. $HOME is an empty folder beside it."""
    for folder in ("amos-home", "user", "tmp"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("AMOS_HOME", str(tmp_path / "amos-home"))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(retries, "FIRST_BACKOFF_SECONDS", 0.01)
    monkeypatch.setattr(retries, "PATIENCE_SECONDS", 0.1)  # three waits fit, and a fourth does not
    return tmp_path / "amos-home"


@pytest.fixture(autouse=True)
def listener_faults(monkeypatch):
    """A channel survives a listener that raises, but a test must not."""
    faults = []
    monkeypatch.setattr(live.log, "exception", lambda _: faults.append(traceback.format_exc()))
    yield faults
    assert not faults, faults[0]


@pytest.fixture
def work(tmp_path):
    """The workspace."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def server():
    """Fails the test if it had to turn a request away."""
    with ModelServer() as running:
        yield running
    assert running.rejections == []


@pytest.fixture
def user():
    return User()


@pytest.fixture
def launch(server, work):
    """Makes a Launch on the test's server; keywords replace its fields."""
    return lambda **given: Launch(
        **{"workspace": work, "base_url": server.url, "model": "test-model"} | given
    )


@pytest.fixture
async def open_bench(launch, user):
    """Opens workbenches, and closes them after the test. `await bench.__aexit__()` closes one sooner."""
    async with AsyncExitStack() as stack:
        yield lambda **given: stack.enter_async_context(new_workbench(launch(**given), user))


@pytest.fixture
async def bench(open_bench):
    return await open_bench()


@pytest.fixture
async def confined(open_bench):
    """A workbench in edit mode, on a machine whose sandbox works."""
    bench = await open_bench(mode="edit")
    if not await bench.confiner.works(bench.workspace):
        pytest.skip(bench.confiner.problem)
    return bench


@pytest.fixture
def amos(server, work):
    return CommandLine(server, work)
