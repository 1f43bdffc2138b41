"""`amos acp` in a subprocess, driven by the SDK's own client."""

import asyncio
import json
import os
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from acp import PROTOCOL_VERSION, connect_to_agent, schema
from acp.transports import spawn_stdio_transport

from tests.support.driving import AMOS


class Editor:
    """Keeps what it is sent. It picks the options whose names start with `choices`, and then never answers."""

    def __init__(self, work):
        self.work = work
        self.updates, self.asked, self.forms = [], [], []
        self.choices, self.written = [], []
        self.lines = []  # all of stdout
        self.expected_status = 0

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append((tool_call, options))
        if not self.choices:
            await asyncio.Future()
        if isinstance(choice := self.choices.pop(0), Exception):
            raise choice
        picked = next(option for option in options if option.name.startswith(choice))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=picked.option_id))

    async def create_elicitation(self, message, mode, **_):
        self.forms.append(message)
        return schema.AcceptElicitationResponse(content={"answer": self.written.pop(0)})

    async def new(self, folder=None):
        return (await self.agent.new_session(cwd=str(folder or self.work), mcp_servers=[])).session_id

    async def load(self, session):
        return await self.agent.load_session(cwd=str(self.work), session_id=session, mcp_servers=[])

    async def send(self, session, *blocks):
        prompt = [
            schema.TextContentBlock(text=block) if isinstance(block, str) else block for block in blocks
        ]
        return (await self.agent.prompt(session_id=session, prompt=prompt)).stop_reason

    def got(self, kind, session=None):
        return [u for s, u in self.updates if u.session_update == kind and session in (None, s)]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(update.content.text for update in self.got(kind, session))

    @property
    def cards(self):
        """Each tool call, with its updates applied."""
        cards = {}
        for _, update in self.updates:
            if update.session_update == "tool_call":
                assert update.tool_call_id not in cards
                cards[update.tool_call_id] = update
            elif update.session_update == "tool_call_update":
                given = {name: getattr(update, name) for name in update.model_fields_set}
                cards[update.tool_call_id] = cards[update.tool_call_id].model_copy(update=given)
        return list(cards.values())


@asynccontextmanager
async def _running(editor, arguments, forms):
    command = [*AMOS, "acp", *arguments]
    options = {"env": os.environ, "cwd": editor.work.parent, "limit": 2**24, "shutdown_timeout": 20}
    async with spawn_stdio_transport(*command, **options) as (stdout, stdin, editor.process):
        copy = asyncio.StreamReader()

        async def keep_lines():
            async for line in stdout:
                editor.lines.append(line.decode())
                copy.feed_data(line)
            copy.feed_eof()

        keeping = asyncio.create_task(keep_lines())
        editor.agent = connect_to_agent(editor, stdin, copy, use_unstable_protocol=forms)
        asking = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities()) if forms else None
        editor.greeting = await editor.agent.initialize(
            protocol_version=PROTOCOL_VERSION,
            client_capabilities=schema.ClientCapabilities(elicitation=asking),
        )
        yield editor
        await editor.agent.close()
    await keeping
    assert editor.process.returncode == editor.expected_status
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in editor.lines)


@pytest.fixture
async def start(amos, work):
    """Starts editors. Each agent must end well, and must have written nothing but protocol to stdout."""
    async with AsyncExitStack() as stack:

        def start(*arguments, model=True, forms=False, mode="ask"):
            given = [*(amos.endpoint if model else ()), *(("--mode", mode) if mode else ()), *arguments]
            return stack.enter_async_context(_running(Editor(work), given, forms))

        yield start


@pytest.fixture
async def editor(start):
    return await start()
