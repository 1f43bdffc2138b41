from functools import partial

import pytest

from tests.support.terminal import Terminal


@pytest.fixture
def start(work):
    """Starts `amos` in the workspace, with these arguments."""
    return partial(Terminal, work)


@pytest.fixture
def configure(home, server):
    """Saves a priced connector to the test's server, and any further settings."""

    def save(more="", window=200_000, mode="ask"):
        (home / "config.toml").write_text(
            f"""
            connector = "work"
            model = "big"
            {f'mode = "{mode}"' if mode else ""}
            [connectors.work]
            vendor = "custom"
            base_url = "{server.url}"
            context_window = {window}
            prices.big = {{ input = 2, output = 10 }}
            prices.small = {{ input = 0.1, output = 0.4 }}
            {more}
            """
        )

    return save
