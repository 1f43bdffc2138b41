"""The OpenAI SDK, for both Responses and Chat Completions."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import httpx2
import openai

from amos_tui.config.addresses import split_query
from amos_tui.config.vendors import find_vendor, vendor_or_custom
from amos_tui.providers.failures import rejected, unreachable
from amos_tui.providers.transport import (
    CONNECT_SECONDS,
    DONE,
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

T = TypeVar("T")


class _Stream(openai.AsyncStream[T]):
    """Notes whether the server said `[DONE]`, which tells a complete stream from one that broke off."""

    done = False

    async def _iter_events(self) -> AsyncIterator[Any]:
        async with aclosing(cast(Any, super()._iter_events())) as events:
            async for event in events:
                self.done = self.done or event.data.startswith("[DONE]")
                yield event


class OpenAITransport(Transport):
    """Sends requests through the OpenAI SDK's client, or its client for Azure."""

    def __init__(
        self, target: Target, key: str | None, extra_headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(key, extra_headers)
        ambient = ["OpenAI-Organization", "OpenAI-Project", *ambient_headers("OPENAI_CUSTOM_HEADERS")]
        self._foreign = [] if find_vendor("openai").gets_its_key(target.base_url) else ambient
        self._base_url, self._query = split_query(target.base_url)
        self._http = openai.DefaultAsyncHttpxClient(**sdk_client_options(target.base_url))
        self._on_azure = vendor_or_custom(target.vendor).cloud == "azure"
        # Their import is slow, and this runs in a thread.
        self._client_type: Callable[..., openai.AsyncOpenAI] = (
            partial(openai.AsyncAzureOpenAI, api_version=self._query.get("api-version", "v1"))
            if self._on_azure
            else openai.AsyncOpenAI
        )

    @cached_property
    def client(self) -> openai.AsyncOpenAI:
        """The SDK's client. It is made at first use, on the event loop: see `config.import_order`."""
        return self._client_type(
            api_key=self.key or "none",  # without one, the SDK would fall back to OPENAI_API_KEY
            base_url=self._base_url,
            default_query=self._query,
            max_retries=0,
            timeout=openai.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            http_client=self._http,
        )

    @property
    def headers(self) -> dict[str, str | openai.Omit]:
        omitted = [*self._foreign, "Authorization", *["api-key"] * self._on_azure]
        given = overridden(key_header(self.key, on_azure=self._on_azure), self.extra_headers)
        return overridden(dict.fromkeys(omitted, openai.omit), given)

    async def _send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None:
        with explained(target):
            stream = await self.client.post(
                wire.path,
                cast_to=object,
                content=wire.body,
                options={"headers": self.headers | dict(wire.headers)},
                stream=True,
                stream_cls=_Stream[object],
            )
            await drain(stream, target, on_event)
        if stream.done:
            on_event({"type": DONE})

    async def close(self) -> None:
        await self._http.aclose()


@contextmanager
def explained(target: Target) -> Iterator[None]:
    """Turns the SDK's errors into ours."""
    try:
        yield
    except openai.APIStatusError as error:
        raise rejected(target, error.status_code, error.body, error.response.headers) from None
    except (openai.APIConnectionError, httpx2.RequestError) as error:
        raise unreachable(target, error) from None
    except openai.APIError as error:
        raise rejected(target, 200, error.body, {}) from None
