"""One question to a model, without tools or history, whose answer must match a schema."""

import asyncio
from typing import Any

from amos_tui.agent.caller import Caller
from amos_tui.agent.schema_check import MismatchError, check_schema, parse_and_check
from amos_tui.schema.errors import AmosError, LimitError
from amos_tui.schema.events.calls import Phase, RequestSent
from amos_tui.schema.events.helpers import AnswerChecked
from amos_tui.schema.jsontext import to_json
from amos_tui.schema.messages import Message
from amos_tui.schema.models import ModelRequest, Reply, Target
from amos_tui.schema.text import short_count
from amos_tui.schema.tokens import estimate_message, estimate_text
from amos_tui.schema.values import Json, Value
from amos_tui.session.journal import Session


class HelperCall(Value):
    """A helper model, with the instructions and the schema for its answers."""

    caller: Caller
    session: Session
    role: str
    target: Target
    instructions: str
    schema: Json

    async def ask(self, text: str) -> Any:
        """Ask, and return the validated answer. An invalid one gets one repair, and never another model."""
        await asyncio.to_thread(check_schema, self.schema)  # this also loads the validator
        messages = [Message(role="user", text=self.session.clean_text(text))]
        reply = await self._send("generation", messages)
        try:
            return await self._checked(reply)
        except MismatchError as error:
            messages += [
                Message(
                    role="assistant", text=self.session.clean_text(reply.message.text.strip()) or "(empty)"
                ),
                Message(role="user", text=self.session.clean_text(f"{error} Send the corrected JSON alone.")),
            ]
        try:
            return await self._checked(await self._send("repair", messages))
        except MismatchError as error:
            raise MismatchError(f"{self._name} failed twice. {error} Try a stronger model.") from None

    @property
    def _name(self) -> str:
        return f"The {self.role} ({self.target.model})"

    async def _send(self, phase: Phase, messages: list[Message]) -> Reply:
        instructions = self.session.clean_text(
            f"{self.instructions}\nAnswer with JSON alone, matching this JSON Schema:\n"
            + to_json(self.schema).decode()
        )
        size = estimate_text(instructions) + sum(map(estimate_message, messages))
        if size > (room := self.target.window - self.target.reserve):
            raise LimitError(
                f"{self._name} has room for {short_count(room)} tokens, and its "
                f"{'repair' if phase == 'repair' else 'input'} needs {short_count(size)}. "
                "Choose a model with a larger window with /helpers set."
            )
        intent = RequestSent(target=self.target, purpose=self.role, phase=phase, estimated_input_tokens=size)
        request = ModelRequest(instructions=instructions, messages=messages)
        return await self.caller.call(self.session, intent, request)

    async def _checked(self, reply: Reply) -> Any:
        valid = False
        try:
            if reply.stop == "refusal":
                raise AmosError(f"{self._name} refused to answer.")
            if reply.message.calls:
                raise AmosError(f"{self._name} asked for a tool, and a helper has none.")
            if reply.stop == "length":
                raise LimitError(
                    f"{self._name} hit its output cap. Raise helpers.{self.role}.max_output_tokens."
                )
            answer = self.session.clean(parse_and_check(reply.message.text, self.schema))[0]
            valid = True
            return answer
        finally:
            await self.session.append(AnswerChecked(purpose=self.role, valid=valid))
