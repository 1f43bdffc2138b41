"""What a process shares among its open sessions: the store, the settings, the connectors and the secrets."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from amos_tui import __version__
from amos_tui.config.connectors import ConnectorBook
from amos_tui.config.folders import find_folders
from amos_tui.config.logs import start_logging
from amos_tui.config.settings import Key, Settings
from amos_tui.masking.secrets import Secrets
from amos_tui.project.snapshot import Snapshot
from amos_tui.providers.pool import ProviderPool
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Changed, Channel
from amos_tui.store.database import Store

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

log = logging.getLogger(__name__)


@dataclass
class TrustInForce:
    """The user's answer on the project. It is shared, as are the settings that it lays over the user's."""

    approved: Snapshot | None = None
    declined: dict[str, str] | None = None  # not asked about again


class Shared:
    """The resources that the workbenches of a process share.

    Each workbench enters it. The first opens the store, and the last to leave closes it.
    """

    store: Store

    def __init__(self, launch: Launch) -> None:
        self.folders = folders = find_folders(launch.home)
        self.settings = Settings(folders.config_file)
        self.secrets = Secrets()
        self.connectors = ConnectorBook(self.settings, folders, launch, self.secrets)
        self.providers = ProviderPool(self.connectors)
        self.channel = Channel()  # for changes that concern every open session
        self.open: list[Workbench] = []
        self.trust = TrustInForce()
        self._store_file = folders.spare_store_file if launch.spare_store else folders.store_file
        self._embedded = launch.embedded
        self._users, self._turnstile = 0, asyncio.Lock()
        self._cleanup = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with self._turnstile:
            if not self._users:
                self.store = await Store.open(self._store_file)
                self._cleanup.push_async_callback(self.store.close)
                self._cleanup.push_async_callback(self.providers.close)
                if not self._embedded:
                    start_logging(self.folders.log_file)
                log.info("AMOS %s started", __version__)
            self._users += 1
        return self

    async def __aexit__(self, *error: object) -> None:
        async with self._turnstile:
            self._users -= 1
            if not self._users:
                await self._cleanup.aclose()

    def save_settings(self, changes: Mapping[str, object] | Mapping[Key, object]) -> None:
        """Save settings, and tell whatever shows one. A refusal or failure changes nothing."""
        self.settings.save(changes)
        self.connectors.learn_secrets()
        self.channel.publish(Changed(topic="settings"))
