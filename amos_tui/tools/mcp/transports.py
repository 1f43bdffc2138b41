"""Wrappers for the SDK's transports that also report why a server failed, and when it disconnected."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from amos_tui.config.network import client_options
from amos_tui.config.sections.mcp import ServerSettings
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.evidence import MAX_RECORD_BYTES

TETHER = Path(__file__).with_name("tether.py")
READ_PAUSE_SECONDS = 0.01  # a server that floods stderr waits for us, not we for it
STDERR_DRAIN_SECONDS = 0.3
CONNECT_SECONDS = 30
Log = Callable[[bytes], None]


@asynccontextmanager
async def over_stdio(
    settings: ServerSettings, folder: Path, environment: dict[str, str], log: Log
) -> AsyncIterator[Any]:
    folder = folder / Path(settings.cwd or ".").expanduser()
    if not folder.is_dir():
        raise ConfigError(f"Its cwd, {folder}, is not a folder.")
    program = os.path.expanduser(settings.command or "")  # noqa: PTH111 (Path would drop a leading ./)
    parameters = StdioServerParameters(
        command=sys.executable,
        args=["-I", "-S", str(TETHER), program, *settings.args],
        env=environment | settings.env,
        cwd=folder,
    )
    async with _logged_to(log) as errors, stdio_client(parameters, errors) as streams:
        yield streams


@asynccontextmanager
async def over_http(settings: ServerSettings, auth: httpx2.Auth | None, log: Log) -> AsyncIterator[Any]:
    assert settings.url
    new_client = partial(httpx2.AsyncClient, **await asyncio.to_thread(client_options, settings.url))
    if settings.type == "sse":
        async with sse_client(
            settings.url,
            settings.headers,
            CONNECT_SECONDS,
            86_400,
            cast(Any, new_client),
            auth,
            max_sse_event_size=MAX_RECORD_BYTES,
        ) as streams:
            yield streams
        return

    async def note_refusal(response: httpx2.Response) -> None:
        if auth and response.status_code == 401:  # the login refreshes its token, or says what is wrong
            return
        if response.is_error and response.request.method == "POST":  # the SDK's error drops the status
            hint = ": check the credential in its headers" if response.status_code in (401, 403) else ""
            log(f"HTTP {response.status_code} {response.reason_phrase}{hint}\n".encode())

    client = new_client(
        headers=settings.headers,
        auth=auth,
        timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),  # each request has its own deadline
        event_hooks={"response": [note_refusal]},
    )
    async with (
        client,
        streamable_http_client(
            settings.url,
            http_client=client,
            max_sse_event_size=MAX_RECORD_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


@asynccontextmanager
async def watched(transport: Any, on_end: Callable[[], None], log: Log) -> AsyncIterator[Any]:
    """Passes the server's messages on, and calls `on_end` when there will be no more."""
    sender, receiver = anyio.create_memory_object_stream[Any](0)

    async def forward(messages: Any) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):  # our own side closed
            async with sender:
                async for message in messages:
                    if isinstance(message, Exception):
                        log(b"(It sent something that is not an MCP message.)\n")
                        await anyio.sleep(READ_PAUSE_SECONDS / 10)
                    else:
                        await sender.send(message)
        on_end()

    async with sender, receiver, transport as (messages, outbox), anyio.create_task_group() as tasks:
        tasks.start_soon(forward, messages)
        yield receiver, outbox
        tasks.cancel_scope.cancel()


@asynccontextmanager
async def _logged_to(log: Log) -> AsyncIterator[TextIO]:
    """A pipe for a child's stderr, which would otherwise be the user's screen."""
    read_end, write_end = os.pipe()
    reader = asyncio.StreamReader()
    with os.fdopen(read_end, "rb", 0) as source, os.fdopen(write_end, "w") as sink:
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), source
        )

        async def drain() -> None:
            while chunk := await reader.read(2**16):
                log(chunk)
                await asyncio.sleep(READ_PAUSE_SECONDS)

        draining = asyncio.create_task(drain())
        try:
            yield sink
        finally:
            sink.close()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([draining], timeout=STDERR_DRAIN_SECONDS)
            draining.cancel()
            pipe.close()
