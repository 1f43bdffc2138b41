"""CPU time to encode a long conversation, and to read a long stream, on each API."""

import asyncio
import json
import time

import httpx2
from msgspec.structs import replace

from amos_tui.agent.stream import ReplyStream
from amos_tui.providers.anthropic_sdk import AnthropicTransport
from amos_tui.providers.chat import ChatProvider
from amos_tui.providers.messages import MessagesProvider
from amos_tui.providers.openai_sdk import OpenAITransport
from amos_tui.providers.responses import ResponsesProvider
from amos_tui.schema.messages import Message, ToolCall
from amos_tui.schema.models import ModelRequest, Target
from tests.support import dialects
from tests.support.model_server import Request, Say

TARGET = Target(
    connector="c",
    vendor="custom",
    api="chat",
    base_url="http://127.0.0.1/v1",
    model="m",
    window=10**6,
    window_source="configured",
)
PROVIDERS = {
    "chat": (ChatProvider, OpenAITransport),
    "responses": (ResponsesProvider, OpenAITransport),
    "messages": (MessagesProvider, AnthropicTransport),
}


def turn(n):
    call = ToolCall(id=f"call_{n}", name="read_file", arguments=f'{{"file_path": "src/file_{n}.py"}}')
    yield Message(role="user", text=f"Look at file {n}.")
    yield Message(role="assistant", text="", calls=(call,))
    yield Message(role="tool", text="a line of code\n" * 130, call_id=call.id)
    yield Message(role="assistant", text="It is fine. " * 20)


def replaying(transport, api):
    """Answers from memory, so that no server's time is counted."""
    events = dialects.EVENTS[api](Request(api, "", {}, b"", {"model": "m"}), Say("8 bytes " * 10_000))
    body = "".join(
        f"event: {event.get('type', '')}\ndata: {json.dumps(event)}\n\n" for event in events
    ).encode()
    answer = httpx2.MockTransport(
        lambda _: httpx2.Response(200, content=body, headers={"content-type": "text/event-stream"})
    )
    transport.client = transport.client.with_options(http_client=httpx2.AsyncClient(transport=answer))
    return transport


async def main():
    request = ModelRequest(
        instructions="Be brief.", messages=[message for n in range(250) for message in turn(n)]
    )
    for api, (provider_class, transport_class) in PROVIDERS.items():
        target = replace(TARGET, api=api)
        provider = provider_class(replaying(transport_class(target, None), api))
        encoding, reading = [], []
        for _ in range(5):
            began = time.process_time()
            wire = provider.encode(request, target)
            encoded = time.process_time()
            await provider.stream(wire, target, ReplyStream())
            encoding.append(encoded - began)
            reading.append(time.process_time() - encoded)
        print(f"{api}, encode 1,000 messages: {min(encoding) * 1000:.1f} ms")
        print(f"{api}, read 10,000 chunks: {min(reading) * 1000:.0f} ms")


if __name__ == "__main__":
    asyncio.run(main())
