"""The Anthropic SDK."""

from collections.abc import Callable

import anthropic
import httpx2

from amos_tui.config.vendors import find_vendor
from amos_tui.providers.failures import rejected, unreachable
from amos_tui.providers.transport import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Transport,
    ambient_headers,
    client_options,
    drain,
)
from amos_tui.schema.models import Target, WireRequest
from amos_tui.schema.values import Json


class AnthropicTransport(Transport):
    """Sends requests through the Anthropic SDK's client."""

    def __init__(self, target: Target, key: str | None) -> None:
        super().__init__(key)
        self._at_home = find_vendor("anthropic").serves(target.base_url)
        self._foreign = [] if self._at_home else ambient_headers("ANTHROPIC_CUSTOM_HEADERS")
        self.client = anthropic.AsyncAnthropic(
            api_key=key or "none",  # without one, the SDK would look for ambient credentials
            base_url=target.base_url.removesuffix("/v1"),
            max_retries=0,
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(**client_options(target.base_url)),
        )

    @property
    def headers(self) -> dict[str, str | anthropic.Omit]:
        headers: dict[str, str | anthropic.Omit] = dict.fromkeys(self._foreign, anthropic.omit)
        headers["Authorization"] = f"Bearer {self.key}" if self.key else anthropic.omit  # as the SDK sends it
        if self.key and not self._at_home:
            headers["X-Api-Key"] = self.key  # compatible servers read one header or the other
        return headers

    async def _send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None:
        try:
            stream = await self.client.post(
                wire.path,
                cast_to=object,
                content=wire.body,
                options={"headers": self.headers | dict(wire.headers)},
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
            await drain(stream, target, on_event)
        except anthropic.APIStatusError as error:
            raise rejected(target, error.status_code, error.body, error.response.headers) from None
        except (anthropic.APIConnectionError, httpx2.RequestError) as error:
            raise unreachable(target, error) from None

    async def close(self) -> None:
        await self.client.close()
