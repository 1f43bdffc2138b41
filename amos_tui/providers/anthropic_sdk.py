"""The Anthropic SDK."""

from collections.abc import Callable, Mapping
from typing import Any

import anthropic
import httpx2

from amos_tui.config.addresses import split_query
from amos_tui.config.vendors import find_vendor
from amos_tui.providers.failures import rejected, unreachable
from amos_tui.providers.transport import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Transport,
    ambient_headers,
    drain,
    key_header,
    overridden,
    sdk_client_options,
)
from amos_tui.schema.models import Target, WireRequest
from amos_tui.schema.values import Json


class AnthropicTransport(Transport):
    """Sends requests through the Anthropic SDK's client."""

    def __init__(
        self, target: Target, key: str | None, extra_headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(key, extra_headers)
        vendor = find_vendor("anthropic")
        self._at_home = vendor.serves(target.base_url)
        self._foreign = (
            [] if vendor.gets_its_key(target.base_url) else ambient_headers("ANTHROPIC_CUSTOM_HEADERS")
        )
        base_url, query = split_query(target.base_url)
        self.client: anthropic.AsyncAnthropic = self._connect(
            base_url,
            default_query=query,
            max_retries=0,
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(**sdk_client_options(target.base_url)),
        )

    @property
    def headers(self) -> dict[str, str | anthropic.Omit]:
        omitted = dict.fromkeys([*self._foreign, "Authorization"], anthropic.omit)
        return overridden(omitted, overridden(self._key_headers(), self.extra_headers))

    def _connect(self, base_url: str, **options: Any) -> Any:
        key = self.key or "none"  # without one, the SDK would look for ambient credentials
        return anthropic.AsyncAnthropic(api_key=key, base_url=base_url.removesuffix("/v1"), **options)

    def _key_headers(self) -> dict[str, str]:
        either = (
            {"X-Api-Key": self.key} if self.key and not self._at_home else {}
        )  # compatible servers read one
        return key_header(self.key) | either

    def _content(self, wire: WireRequest) -> Json:
        return {"content": wire.body}

    async def _send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None:
        try:
            stream = await self.client.post(
                wire.path,
                cast_to=object,
                options={"headers": self.headers | dict(wire.headers)},
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
                **self._content(wire),
            )
            await drain(stream, target, on_event)
        except anthropic.APIStatusError as error:
            raise rejected(target, error.status_code, error.body, error.response.headers) from None
        except (anthropic.APIConnectionError, httpx2.RequestError) as error:
            raise unreachable(target, error) from None

    async def close(self) -> None:
        await self.client.close()
