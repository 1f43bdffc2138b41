"""One provider for each connector, made on first use."""

import asyncio
from collections.abc import Callable

from amos_tui.config import catalogue
from amos_tui.config.connectors import ConnectorBook
from amos_tui.config.import_order import import_httpx
from amos_tui.config.vendors import vendor_or_custom
from amos_tui.providers.chat import ChatProvider
from amos_tui.providers.messages import MessagesProvider
from amos_tui.providers.responses import ResponsesProvider
from amos_tui.providers.transport import Transport
from amos_tui.schema.models import Target, Usage
from amos_tui.schema.ports import Provider

AnyProvider = ChatProvider | MessagesProvider | ResponsesProvider
_PROVIDERS: dict[str, type[AnyProvider]] = {
    "chat": ChatProvider,
    "messages": MessagesProvider,
    "responses": ResponsesProvider,
}


class ProviderPool:
    """Creates and caches providers and their keys, and prices calls."""

    def __init__(self, connectors: ConnectorBook) -> None:
        self._connectors = connectors
        self._providers: dict[tuple[str, str, str], AnyProvider] = {}
        self._priced: set[str] = set()
        self._retired: list[AnyProvider] = []
        self._keys: dict[tuple[str, str], str | None] = {}
        self._building, self._fetching = asyncio.Lock(), asyncio.Lock()

    async def provider(self, target: Target) -> Provider:
        return await self._provider(target)

    async def transport(self, target: Target) -> Transport:
        """The target's transport, for requests that are not part of a conversation."""
        return (await self._provider(target)).transport

    async def _provider(self, target: Target) -> AnyProvider:
        key = (target.connector, target.base_url, target.api)
        if key not in self._providers:
            async with self._building:
                if key not in self._providers:
                    self._connectors.require_current(target)
                    transport = await asyncio.to_thread(
                        self._connect, target, await self.key(target.connector)
                    )
                    self._providers[key] = _PROVIDERS[target.api](transport)
        return self._providers[key]

    async def key(self, connector: str) -> str | None:
        """The connector's key.

        It is fetched once, since a key command may ask the user to unlock something.
        """
        async with self._fetching:
            place = (connector, repr(self._connectors.find(connector)))  # as it is now: settings can move it
            if place not in self._keys:
                if self._connectors.find(connector).token_url:
                    import_httpx()
                self._keys[place] = await asyncio.to_thread(self._connectors.key, connector)
            return self._keys[place]

    async def load_prices(self, target: Target) -> None:
        if not self.has_prices(target):
            await asyncio.to_thread(catalogue.rates, target.vendor, target.model)
            self._priced.add(target.vendor)

    def has_prices(self, target: Target) -> bool:
        """Whether pricing is quick by now. The price list takes as long to load as an SDK."""
        return target.vendor in self._priced or not vendor_or_custom(target.vendor).price_id

    def price(self, target: Target, usage: Usage) -> float | None:
        return catalogue.price(target, usage, self._connectors.given_rates(target))

    def cache_prices(self, target: Target) -> tuple[float, float] | None:
        return catalogue.cache_prices(target, self._connectors.given_rates(target))

    def reconnect(self) -> None:
        """Forget the keys and connect afresh at the next use, since a connector or key has changed.

        The old providers stay open until exit, since another session's reply may be streaming through one.
        """
        self._retired += self._providers.values()
        self._providers, self._keys = {}, {}

    async def close(self) -> None:
        self.reconnect()
        while self._retired:
            await self._retired.pop().close()

    def _connect(self, target: Target, key: str | None) -> Transport:
        connectors, name = self._connectors, target.connector

        def renew() -> str | None:
            connectors.require_current(target)
            self._keys = {}
            return connectors.key(name)

        transport = _transport_type(target)(target, key, connectors.headers(name))
        if connectors.find(name).token_url or connectors.key_source(name).kind == "command":
            transport.renew = renew
        return transport


def _transport_type(target: Target) -> Callable[[Target, str | None, dict[str, str]], Transport]:
    """Each SDK takes up to a second to import, so only the one in use is loaded."""
    if target.api != "messages":
        from amos_tui.providers.openai_sdk import OpenAITransport

        return OpenAITransport
    from amos_tui.providers.anthropic_sdk import AnthropicTransport
    from amos_tui.providers.claude_clouds import BedrockTransport, VertexTransport

    clouds = {"bedrock": BedrockTransport, "vertex": VertexTransport}
    return clouds.get(vendor_or_custom(target.vendor).cloud, AnthropicTransport)
