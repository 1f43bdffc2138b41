"""Learning the credentials of the environment and of secret files, before anything can store or send one."""

import asyncio
import os

from amos_tui.masking.secret_files import find_secret_files
from amos_tui.store import learnt_credentials
from amos_tui.workbench.feature import Feature


class EnvSecrets(Feature):
    """Registers the credentials of the environment and of the project's secret files for masking."""

    async def start(self) -> None:
        self.bench.secrets.add_settings(os.environ.items())
        self.bench.secrets.files.refresh(self.bench.workspace.root)
        self._search = asyncio.create_task(self._learn_the_others())

    async def session_opened(self) -> None:
        session = self.bench.session
        if session.state.seq:
            self.bench.secrets.remember(await session.store.read(learnt_credentials.of_session, session.id))
        for item in self.bench.session.state.window.items.values():
            if item.message.role == "assistant":
                self.bench.session.note_written_by_model(item.message)

    async def safeguard(self) -> None:
        if not self._search.done():
            await asyncio.shield(self._search)
        self.bench.secrets.files.refresh(self.bench.workspace.root)

    async def close(self) -> None:
        self._search.cancel()

    async def _learn_the_others(self) -> None:
        for path in await asyncio.to_thread(find_secret_files, self.bench.workspace.root):
            self.bench.secrets.files.add(path)
