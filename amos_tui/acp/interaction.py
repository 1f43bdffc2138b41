"""The core's approvals and questions, put to the person in the editor."""

import asyncio

from acp import RequestError, schema
from pydantic import ValidationError

from amos_tui.acp.editor import Editor
from amos_tui.acp.markdown import in_syntax
from amos_tui.acp.updates import Updates
from amos_tui.schema.errors import BlockedError
from amos_tui.schema.ports import Approval, Decision, Question
from amos_tui.schema.text import listed

_NO_ANSWER = (RequestError, ConnectionError, ValidationError)
_DECISIONS = {
    "once": Decision(answer="once"),
    "edits": Decision(answer="edits"),
    "always": Decision(answer="always"),
}
_OTHER = "other"


class EditorInteraction:
    """Asks with the protocol's permission requests, and for free text with a form if the editor has those."""

    def __init__(self, editor: Editor, updates: Updates, *, has_forms: bool) -> None:
        self._editor, self._updates, self._has_forms = editor, updates, has_forms
        # Set by the first prompt. Trust is asked for while a session opens, before the editor knows of it.
        self.may_ask = asyncio.Event()

    async def approve(self, approval: Approval) -> Decision:
        await self.may_ask.wait()
        calls, options, chosen = self._updates.calls, _options_for(approval), None
        card, follows_events = calls.awaiting(approval)
        try:
            chosen = await self._choose(card, options)
        finally:
            if not follows_events:
                calls.close(card.tool_call_id, ok=chosen in _DECISIONS)
        return _DECISIONS.get(chosen or "", Decision(answer="deny"))

    async def ask(self, question: Question) -> str | None:
        await self.may_ask.wait()
        if question.secret:
            raise BlockedError("A key is not asked for through the editor. Run that command inside amos.")
        if not question.options:
            return await self._ask_for_text(question)
        labels = {str(number): label for number, label in enumerate(question.options)}
        if question.free_text and self._has_forms:
            labels[_OTHER] = "Something else"
        options = [schema.PermissionOption(option_id=n, name=s, kind="allow_once") for n, s in labels.items()]
        options.append(schema.PermissionOption(option_id="dismiss", name="Dismiss", kind="reject_once"))
        detail = question.detail and in_syntax(question.detail, question.syntax)
        card, chosen = self._updates.calls.asking(question.text, detail), None
        try:
            chosen = await self._choose(card, options)
        finally:
            self._updates.calls.close(card.tool_call_id, ok=chosen in labels)
        return await self._ask_for_text(question) if chosen == _OTHER else labels.get(chosen or "")

    async def _choose(
        self, card: schema.ToolCallUpdate, options: list[schema.PermissionOption]
    ) -> str | None:
        """The option chosen. One that was not offered counts as none."""
        try:
            chosen = await self._editor.choose(card, options)
        except _NO_ANSWER as error:
            raise BlockedError("The editor could not ask the user.") from error
        return chosen if any(option.option_id == chosen for option in options) else None

    async def _ask_for_text(self, question: Question) -> str | None:
        if not self._has_forms:
            self._updates.notice(f"This editor has no form for a written answer to: {question.text}")
            return None
        text = "\n\n".join(filter(None, [question.text, question.detail]))
        try:
            return await self._editor.ask_for_text(text, question.default)
        except _NO_ANSWER as error:
            raise BlockedError("The editor could not ask the user.") from error


def _options_for(approval: Approval) -> list[schema.PermissionOption]:
    option = schema.PermissionOption
    options = [option(option_id="once", name="Allow once", kind="allow_once")]
    if approval.grants:
        name = f"Always allow {listed(approval.grants)} in this project"
        options.append(option(option_id="always", name=name, kind="allow_always"))
    if approval.only_edits:
        options.append(option(option_id="edits", name="Allow all edits in this session", kind="allow_always"))
    return [*options, option(option_id="deny", name="Deny", kind="reject_once")]
