"""Sending prepared bytes through a vendor's SDK, and reading the events of its reply."""

import asyncio
import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Callable, Mapping
from typing import Any

from amos_tui.config.network import client_options
from amos_tui.providers.failures import address, reading_stream, rejected
from amos_tui.schema.errors import ProviderError
from amos_tui.schema.models import Target, WireRequest
from amos_tui.schema.values import Json

CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 600.0  # a local model can take minutes to load, and reasoning can be silent
IDLE_SECONDS = 50.0  # with the SDKs' default of 5, nearly every turn would need a new TLS handshake
WHOLE = "amos.whole"  # the one event of a reply that was not streamed, which is in its `body`
DONE = "amos.done"  # the event for the `[DONE]` that ends a stream, which the SDK would swallow
_TURN_SECONDS = 0.004
_GATHER_SECONDS = 0.025
_SHORT_SECONDS = 0.25
_TRICKLE = range(2, 64)  # events in one turn


class Transport(ABC):
    """Sends encoded requests to one endpoint, and renews a key that has expired."""

    def __init__(self, key: str | None, extra_headers: Mapping[str, str] | None = None) -> None:
        self.key, self.extra_headers = key, dict(extra_headers or {})
        self.renew: Callable[[], str | None] | None = None  # for a key that expires
        self._just_renewed = False

    async def send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None:
        """Send a request, and pass each event of the reply to `on_event`.

        Raises ProviderError. A normal return does not mean that the reply was complete.
        """
        try:
            await self._send(wire, target, on_event)
        except ProviderError as error:
            if error.failure == "auth" and await self._renewed():
                text = f"{address(target)} no longer takes the token, and there is a new one."
                raise ProviderError(text, "outage", retry_after=0, billable=False) from None
            raise
        self._just_renewed = False

    async def _renewed(self) -> bool:
        if not self.renew or self._just_renewed:
            self._just_renewed = False
            return False
        old, self.key = self.key, await asyncio.to_thread(self.renew)
        self._just_renewed = self.key != old
        return self._just_renewed

    @abstractmethod
    async def _send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...


async def drain(stream: Any, target: Target, on_event: Callable[[Json], None]) -> None:
    """Pass each event of a response to `on_event`. A reply that was not streamed is one WHOLE event."""
    async with stream:
        with reading_stream(target):
            kind = stream.response.headers.get("content-type", "event-stream")
            if "eventstream" not in kind.replace("-", ""):  # AWS has a binary one, without the hyphen
                body = (await stream.response.aread()).lstrip()
                if body.startswith(b"<"):
                    text = f"{address(target)} sent a web page, such as one for signing in. Check the address and API."
                    raise ProviderError(text, "request", billable=False)
                if not body.startswith((b"data:", b"event:", b":")):
                    return on_event(_whole(json.loads(body), target))
            await _read_in_turns(stream, on_event)
    return None


async def _read_in_turns(events: AsyncIterable[Json], on_event: Callable[[Json], None]) -> None:
    """Read events, yielding to the event loop at intervals.

    A buffered burst never yields by itself. A quick trickle would wake us for each token, which costs ten
    times what reading it does, so it is left to accumulate. A short or slow reply never waits.
    """
    began = rested = time.monotonic()
    taken = 0
    async for event in events:
        on_event(event)
        taken += 1
        if (now := time.monotonic()) - rested > _TURN_SECONDS:
            trickles = taken in _TRICKLE and now - began > _SHORT_SECONDS
            await asyncio.sleep(_GATHER_SECONDS if trickles else 0)
            rested, taken = time.monotonic(), 0


def _whole(body: Json, target: Target) -> Json:
    if body.get("error"):
        raise rejected(target, 200, body, {})
    return {"type": WHOLE, "body": body}


def sdk_client_options(url: str) -> Json:
    """The options for either SDK's HTTP client."""
    import httpx2

    options = client_options(url) | {"follow_redirects": False}
    if url.startswith("https"):
        return options | {"limits": httpx2.Limits(keepalive_expiry=IDLE_SECONDS)}
    # llama.cpp promises keep-alive, then closes after a stream. Without TLS, connecting again is cheap.
    return options | {"limits": httpx2.Limits(max_keepalive_connections=0)}


def ambient_headers(variable: str) -> list[str]:
    """The headers that an SDK adds from the environment. They are meant for its vendor, or the gateway to it."""
    return [
        line.partition(":")[0].strip() for line in os.environ.get(variable, "").split("\n") if ":" in line
    ]


def key_header(key: str | None, *, on_azure: bool = False) -> dict[str, str]:
    """Azure takes its own keys in a header of its own, and an Entra token as everyone does."""
    if not key:
        return {}
    return {"api-key": key} if on_azure and not key.startswith("eyJ") else {"Authorization": f"Bearer {key}"}


def overridden(headers: Mapping[str, Any], by: Mapping[str, str]) -> dict[str, Any]:
    """`headers` and `by`, whose names win in any letter case."""
    names = {name.lower() for name in by}
    return {name: given for name, given in headers.items() if name.lower() not in names} | dict(by)
