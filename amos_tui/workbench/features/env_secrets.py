"""Learning the secrets of the environment and of `.env` files, before anything can store or send one."""

import asyncio

from amos_tui.config.secrets import find_env_files
from amos_tui.workbench.feature import Feature


class EnvSecrets(Feature):
    """Registers the secrets of the environment and of `.env` files for masking."""

    async def start(self) -> None:
        self.bench.secrets.add_environment()
        self.bench.secrets.add_env_files(self.bench.workspace.root)
        self._search = asyncio.create_task(self._learn_deeper_ones())

    async def safeguard(self) -> None:
        if not self._search.done():
            await asyncio.shield(self._search)
        self.bench.secrets.add_env_files(self.bench.workspace.root)

    async def close(self) -> None:
        self._search.cancel()

    async def _learn_deeper_ones(self) -> None:
        for path in await asyncio.to_thread(find_env_files, self.bench.workspace.root):
            self.bench.secrets.add_env_file(path)
