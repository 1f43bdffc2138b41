"""Offers the web tools in the workbench."""

from collections.abc import Iterable

from amos_tui.tools.tool import Tool
from amos_tui.tools.web.tools import WebTools, service_keys
from amos_tui.workbench.feature import Feature


class Web(Feature):
    """Holds the keys of the web services, and offers the tools that they allow."""

    async def start(self) -> None:
        self.load_keys()

    def load_keys(self) -> None:
        self.keys = service_keys(self.bench.connectors, self.bench.secrets)
        self._tools = WebTools(self.bench.settings, self.keys)

    def tools(self) -> Iterable[Tool]:
        return self._tools.offered()
