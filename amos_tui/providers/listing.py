"""Asking a server which models it has, and how large a window it really gives them."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

import httpx

from amos_tui.config.addresses import split_query
from amos_tui.config.network import advice_on, client_options
from amos_tui.providers.offers import Offer
from amos_tui.providers.wire import count
from amos_tui.schema.errors import ProviderError
from amos_tui.schema.models import Api
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json

ANSWER_SECONDS = 5
LOAD_SECONDS = 600
MOST_MODELS = 5000
_ANTHROPIC_VERSION = "2026-10-21"
_WINDOW_FIELDS = (
    ("meta", "n_ctx"),  # llama.cpp
    ("max_model_len",),  # vLLM
    ("max_input_tokens",),  # Anthropic
    ("max_context_length",),  # Mistral
    ("context_window",),  # Groq
    ("context_length",),  # OpenRouter and Together
)


class Server:
    """A client that asks a server about its models.

    Its methods raise ProviderError: an `outage` if nothing listens there.
    """

    def __init__(self, base_url: str, api: Api, headers: Mapping[str, str]) -> None:
        self._base_url, query = split_query(base_url)
        self._root = self._base_url.removesuffix("/v1")
        self._models = f"{self._root}/v1/models" if api == "messages" else f"{self._base_url}/models"
        if api == "messages":
            headers, query = {"anthropic-version": _ANTHROPIC_VERSION, **headers}, query | {"limit": "1000"}
        self._client = httpx.AsyncClient(
            headers=headers, params=query, timeout=None, **client_options(base_url)
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.aclose()

    async def models(self) -> list[Offer]:
        listed = await self._ask(self._models)
        listed = (
            (listed.get("data") or []) if isinstance(listed, dict) else listed
        )  # Together's is a bare array
        if not isinstance(listed, list):
            raise ProviderError("its answer is not a list of models", "request")
        return [_offer(entry) for entry in listed[:MOST_MODELS] if _is_model(entry)]

    async def running_window(self, model: str, *, load: bool) -> int | None:
        """The context window that llama.cpp or Ollama runs the model with.

        Ollama knows it only once the model is loaded, which `load` asks it to do.
        """
        props = await self._ask_if_there(f"{self._root}/props")
        if window := count(props, "default_generation_settings", "n_ctx"):
            return window
        running = await self._ask_if_there(f"{self._root}/api/ps")
        if not (isinstance(running, dict) and isinstance(running.get("models"), list)):
            return None
        for entry in running["models"]:
            if isinstance(entry, dict) and entry.get("name") in (model, f"{model}:latest"):
                return count(entry, "context_length")
        if not load:
            return None
        await self._ask(
            f"{self._root}/api/generate", {"model": model, "stream": False}
        )  # no prompt: it only loads
        return await self.running_window(model, load=False)

    async def _ask_if_there(self, url: str) -> Any:
        try:
            return await self._ask(url)
        except ProviderError as error:
            if error.failure != "model":
                raise
            return None

    async def _ask(self, url: str, body: Json | None = None) -> Any:
        try:
            async with asyncio.timeout(LOAD_SECONDS if body else ANSWER_SECONDS):
                reply = await self._client.request("POST" if body else "GET", url, json=body)
        except httpx.ConnectError as error:
            advice = advice_on(error, self._base_url)
            why = (
                f"it cannot be reached. {advice}"
                if advice
                else "nothing answers there, so check that the server is running"
            )
            raise ProviderError(why, "outage") from error
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            raise ProviderError(one_line(str(error)) or "it timed out", "request") from error
        if reply.is_success:
            with suppress(ValueError, RecursionError):
                return reply.json()
        said = "is not JSON" if reply.is_success else f"is {reply.status_code}"
        loading = reply.status_code == 503
        raise ProviderError(f"its answer {said}", "outage" if loading else "model", busy=loading)


def _is_model(entry: object) -> bool:
    name = entry.get("id") if isinstance(entry, dict) else None
    return isinstance(name, str) and 0 < len(name) <= 500 and name.isprintable()


def _offer(entry: Json) -> Offer:
    released = str(entry.get("created_at") or "")[:10]
    if (created := count(entry, "created")) and created < 2**33:
        released = f"{datetime.fromtimestamp(created, UTC):%Y-%m-%d}"
    ends = str(entry.get("shutdown_date") or entry.get("retires_at") or "")[:10]
    return Offer(
        id=entry["id"].removeprefix("models/") if entry.get("owned_by") == "google" else entry["id"],
        window=next(filter(None, (count(entry, *path) for path in _WINDOW_FIELDS)), None),
        released="" if released.startswith("1970") else released,
        lifecycle=", ".join(filter(None, [str(entry.get("lifecycle") or ""), ends and f"ends {ends}"])),
    )
