"""The evidence tools, and the index behind their search."""

import asyncio
import logging
from collections.abc import Iterable

from amos_tui.evidence.indexing import BACKGROUND_PASSAGES, catch_up
from amos_tui.schema.errors import StoreError
from amos_tui.schema.live import Changed
from amos_tui.tools.builtin.evidence import evidence_list, evidence_read, evidence_search
from amos_tui.tools.tool import Tool
from amos_tui.workbench.feature import Feature

INDEX_AFTER_SECONDS = 2.0  # lets the next request go out first, and gathers several records in a batch
log = logging.getLogger(__name__)


class Evidence(Feature):
    """Offers the evidence tools, and indexes new records in the background."""

    _indexer: "asyncio.Task[None] | None" = None

    def tools(self) -> Iterable[Tool]:
        return (evidence_search, evidence_read, evidence_list)

    async def start(self) -> None:
        self._unsubscribe = self.bench.channel.subscribe(self._follow)
        self._index_soon()  # a short headless run leaves its records to the next launch

    async def close(self) -> None:
        if self._indexer:
            self._unsubscribe()
            self._indexer.cancel()
            await asyncio.wait([self._indexer])

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Changed) and signal.topic in ("evidence", "purge"):
            self._index_soon()

    def _index_soon(self) -> None:
        if not self._indexer or self._indexer.done():
            self._indexer = asyncio.create_task(self._index())

    async def _index(self) -> None:
        await asyncio.sleep(INDEX_AFTER_SECONDS)
        try:
            await catch_up(self.bench.store, batch=BACKGROUND_PASSAGES)
        except StoreError as error:  # the next search tries again, and reports it
            log.warning("indexing stopped: %s", error)
