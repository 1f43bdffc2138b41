"""The way out to the editor. All that a session sends passes through here, in order and masked."""

import asyncio
from contextlib import suppress
from typing import Any, TypeVar, cast

from acp import Client, schema
from pydantic import BaseModel

from amos_tui.masking.secrets import Secrets
from amos_tui.schema.text import well_formed

T = TypeVar("T")
Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.SessionInfoUpdate
)
_NOT_CONTENT = frozenset({"tool_call_id", "option_id", "data"})  # a mask there would break what reads them


class Editor:
    """Sends one session's updates and requests.

    A channel's listener cannot wait, so updates go into a queue. A request waits for those before it.
    """

    def __init__(self, client: Client, secrets: Secrets) -> None:
        self._client, self._secrets = client, secrets
        self._session_id = ""
        self._queue: asyncio.Queue[Update] = asyncio.Queue()
        self._sender: asyncio.Task[None] | None = None

    def start(self, session_id: str) -> None:
        """Begin to send, now that the editor knows the session."""
        self._session_id = session_id
        self._sender = self._sender or asyncio.create_task(self._keep_sending())

    def close(self) -> None:
        if self._sender:
            self._sender.cancel()

    def send(self, update: Update) -> None:
        self._queue.put_nowait(self._masked(update))

    async def caught_up(self) -> None:
        """Wait until every update so far has been sent, or never will be."""
        if self._sender:
            emptied = asyncio.create_task(self._queue.join())
            try:
                await asyncio.wait([emptied, self._sender], return_when=asyncio.FIRST_COMPLETED)
            finally:
                emptied.cancel()

    async def choose(self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]) -> str | None:
        """The id of the option that the user chose, or None if they chose none."""
        await self.caught_up()
        response = await self._client.request_permission(
            session_id=self._session_id, tool_call=self._masked(call), options=self._masked(options)
        )
        return response.outcome.option_id if isinstance(response.outcome, schema.AllowedOutcome) else None

    async def ask_for_text(self, question: str, default: str) -> str | None:
        """What the user wrote in a form of one field, or None if they declined."""
        await self.caught_up()
        field = schema.ElicitationStringPropertySchema(type="string", title="Answer", default=default or None)
        form = schema.ElicitationSchema(type="object", properties={"answer": field}, required=["answer"])
        response = await self._client.create_elicitation(
            message=self._masked(question),
            mode=schema.ElicitationFormSessionMode(
                session_id=self._session_id, requested_schema=self._masked(form)
            ),
        )
        given = response.content if isinstance(response, schema.AcceptElicitationResponse) else None
        return well_formed(str(given["answer"])) if given and "answer" in given else None

    async def _keep_sending(self) -> None:
        with suppress(ConnectionError):  # the editor has gone
            while True:
                await self._client.session_update(session_id=self._session_id, update=await self._queue.get())
                self._queue.task_done()

    def _masked(self, value: T) -> T:
        masked: Any = value
        if isinstance(value, str):
            masked = self._secrets.mask(well_formed(value), learning=False)
        elif isinstance(value, list):
            masked = [self._masked(each) for each in value]
        elif isinstance(value, dict):
            masked = {name: self._masked(each) for name, each in value.items()}
        elif isinstance(value, BaseModel):
            names = value.model_fields_set - _NOT_CONTENT
            masked = value.model_copy(update={name: self._masked(getattr(value, name)) for name in names})
        return cast(T, masked)
