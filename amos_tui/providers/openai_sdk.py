"""The OpenAI SDK, for both Responses and Chat Completions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import httpx2
import openai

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


class OpenAITransport(Transport):
    """Sends requests through the OpenAI SDK's client."""

    def __init__(self, target: Target, key: str | None) -> None:
        super().__init__(key)
        ambient = ["OpenAI-Organization", "OpenAI-Project", *ambient_headers("OPENAI_CUSTOM_HEADERS")]
        self._foreign = [] if find_vendor("openai").serves(target.base_url) else ambient
        self._base_url = target.base_url
        self._http = openai.DefaultAsyncHttpxClient(**client_options(target.base_url))
        self._client_type = openai.AsyncOpenAI  # its import is slow, and this runs in a thread

    @cached_property
    def client(self) -> openai.AsyncOpenAI:
        """The SDK's client. It is made at first use, on the event loop: see `config.import_order`."""
        return self._client_type(
            api_key=self.key or "none",  # without one, the SDK would fall back to OPENAI_API_KEY
            base_url=self._base_url,
            max_retries=0,
            timeout=openai.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            http_client=self._http,
        )

    @property
    def headers(self) -> dict[str, str | openai.Omit]:
        headers: dict[str, str | openai.Omit] = dict.fromkeys(self._foreign, openai.omit)
        headers["Authorization"] = f"Bearer {self.key}" if self.key else openai.omit
        return headers

    async def _send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None:
        with explained(target):
            stream = await self.client.post(
                wire.path,
                cast_to=object,
                content=wire.body,
                options={"headers": self.headers | dict(wire.headers)},
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
            await drain(stream, target, on_event)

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
