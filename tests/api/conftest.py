import pytest

from amos_tui import api


@pytest.fixture
def agent(server, work):
    """Makes an Agent on the test's server; keywords replace its options."""
    usual = {"workspace": work, "base_url": server.url, "model": "test-model"}
    return lambda **given: api.Agent(**usual | given)


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]
