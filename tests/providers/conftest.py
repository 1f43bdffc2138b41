import pytest

from tests.providers.cloud_servers import AWS
from tests.providers.vendor_servers import connect, imitate


@pytest.fixture
def aws_login(monkeypatch):
    for name, value in AWS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def on(open_bench, home, server):
    """Opens a workbench whose one connector is that vendor's."""

    async def opened(vendor, model=None, **settings):
        connect(home, {vendor: imitate(server, vendor)}, **settings)
        return await open_bench(base_url=None, model=model)

    return opened
