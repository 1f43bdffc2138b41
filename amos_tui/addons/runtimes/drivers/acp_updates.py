"""Translates an ACP agent's updates and permission requests into harness reports."""

import asyncio
import json
import shlex
from typing import Any

from acp import schema

from amos_tui.harness.driver import Link, Observer
from amos_tui.harness.events import (
    Gauged,
    Planned,
    Remarked,
    Said,
    ToolEnded,
    ToolKind,
    ToolUse,
    Used,
    added,
    outcome_of,
    text_argument,
)
from amos_tui.schema.live import ReasoningDelta, TextDelta, ToolOutput
from amos_tui.schema.models import Usage
from amos_tui.schema.values import Json, Value
from amos_tui.tools.editing.diffs import unified_diff

_KINDS: dict[str, ToolKind] = {
    "read": "read",
    "search": "search",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
    "execute": "command",
    "fetch": "fetch",
    "think": "think",
}
_WARNINGS = {"delete": "deletes files", "move": "moves files"}  # these ask in edit mode too
_CANCELLED = schema.RequestPermissionResponse(outcome=schema.DeniedOutcome())


class Asked(Value):
    """A permission request from the agent, with the future that takes our reply."""

    call: schema.ToolCallUpdate
    options: list[schema.PermissionOption]
    reply: "asyncio.Future[schema.RequestPermissionResponse]"


class Inbox:
    """The ACP client, which queues the agent's updates and permission requests.

    The library handles each message in a task of its own, so the queue puts them back in order.
    """

    def __init__(self) -> None:
        self.queue: asyncio.Queue[object] | None = None  # None between turns: drop updates, deny requests

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        if self.queue:
            self.queue.put_nowait(update)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        if not self.queue:
            return _CANCELLED
        asked = Asked(call=tool_call, options=options, reply=asyncio.get_running_loop().create_future())
        self.queue.put_nowait(asked)
        return await asked.reply


class UpdateReader:
    """Reports one turn's ACP updates to the observer, and answers its permission requests."""

    def __init__(self, observer: Observer, link: Link) -> None:
        self._observer, self._link = observer, link
        self.stopping = False
        self._usage = Usage()
        self._text: list[str] = []
        self._message_id: str | None = None
        self._calls: dict[str, Json] = {}  # an update holds only the fields that changed

    async def read(self, update: object) -> None:
        report = self._observer.report
        match update:
            case schema.AgentMessageChunk():
                if update.message_id != self._message_id:
                    await self._finish_message()
                self._message_id = update.message_id
                self._text.append(text := _as_text(update.content))
                await report(TextDelta(text=text))
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                await report(ReasoningDelta(text=text))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                await self._read_call(update)
            case schema.AgentPlanUpdate():
                await self._finish_message()
                await report(Planned(steps=tuple((entry.status, entry.content) for entry in update.entries)))
            case schema.UsageUpdate(cost=cost):
                await report(Gauged(tokens=update.used, window=update.size or None))
                before = self._link.handle.get("cost", 0.0)  # of the whole conversation
                if cost and cost.currency == "USD" and cost.amount > before:
                    await self._spent(Usage(cost=cost.amount - before))
                    await self._link.save(cost=cost.amount)
            case schema.SessionUpdateTokenUsage(usage=counted):
                await report(Gauged(model=update.model))
                await self._spent(
                    Usage(
                        input=counted.input_tokens,
                        output=counted.output_tokens,
                        cache_read=counted.cached_read_tokens,
                        cache_write=counted.cached_write_tokens,
                        reasoning=counted.thought_tokens,
                    )
                )
            case schema.SessionUpdateNotice():
                text = ": ".join(filter(None, [update.title, update.description]))
                await report(Remarked(text=text, level="info" if update.severity == "info" else "warning"))

    async def answer(self, asked: Asked) -> None:
        """Answer a permission request, for this call only.

        After an "always" option the agent would stop asking, and our own grants remember approvals.
        """
        by_kind = {option.kind: option.option_id for option in asked.options}
        use = _use(await self._merged(asked.call))
        allowed = "allow_once" in by_kind and await self._observer.permit(use) is None
        chosen = by_kind.get("allow_once" if allowed else "reject_once")
        if not asked.reply.done():
            asked.reply.set_result(
                _CANCELLED
                if chosen is None or self.stopping
                else schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=chosen))
            )

    async def _finish_message(self) -> None:
        if text := "".join(self._text):
            self._text = []
            await self._observer.report(Said(text=text))

    async def _spent(self, more: Usage) -> None:
        self._usage = added(self._usage, more)
        await self._observer.report(Used(usage=self._usage))

    async def _merged(self, update: schema.ToolCall | schema.ToolCallUpdate) -> Json:
        if update.tool_call_id not in self._calls:
            await self._finish_message()
        call = self._calls.setdefault(update.tool_call_id, {"first_title": update.title})
        # opencode blanks a call's input and locations when it asks about it.
        call.update((name, given) for name, given in update if given)
        if edits := [
            part for part in update.content or () if isinstance(part, schema.FileEditToolCallContent)
        ]:
            call["edits"] = edits  # the result's content would replace them
        return call

    async def _read_call(self, update: schema.ToolCall | schema.ToolCallUpdate) -> None:
        call = await self._merged(update)
        if call.get("status") == "in_progress":
            await self._observer.report(_use(call))
            await self._observer.report(ToolOutput(call_id=update.tool_call_id, tail=_output(call)))
        elif update.status in ("completed", "failed"):
            raw = call.get("raw_output")
            # The protocol has no exit code, and opencode calls a command that failed "completed".
            facts = raw.get("metadata", raw) if isinstance(raw, dict) else None
            code = facts.get("exit", facts.get("exit_code")) if isinstance(facts, dict) else None
            outcome = outcome_of(update.status == "completed", code if isinstance(code, int) else None)
            output = _output(call) or (json.dumps(raw, ensure_ascii=False) if raw else "")
            await self._observer.report(ToolEnded(use=_use(call), output=output, outcome=outcome))
            del self._calls[update.tool_call_id]


def _use(call: Json) -> ToolUse:
    arguments = raw if isinstance(raw := call.get("raw_input"), dict) else {}
    kind, edits = _KINDS.get(call.get("kind", ""), "other"), call.get("edits", ())
    places = [place.path for place in (*call.get("locations", ()), *edits)]
    command = _command(arguments) if kind == "command" else ""
    # A tool of no known kind keeps its whole title as its name, so that a grant for it covers no other.
    title = call.get("first_title") or "tool"
    name = call.get("name") or (title if title.isidentifier() or kind == "other" else call["kind"])
    if kind == "search" and (folder := text_argument(arguments, "path")):
        places.append(folder)
    says_no_more = kind in ("read", "edit") or call.get("title") == name
    return ToolUse(
        id=call["tool_call_id"],
        name=name,
        kind="think" if name == "todowrite" else kind,
        summary=command or ("" if places and says_no_more else call.get("title", "")),
        arguments=arguments,
        command=command,
        folder=text_argument(arguments, "cwd", "workdir"),
        paths=tuple(dict.fromkeys(places)),
        url=text_argument(arguments, "url"),
        diff="\n".join(unified_diff(edit.old_text or "", edit.new_text) for edit in edits),
        warning=_WARNINGS.get(call.get("kind", ""), ""),
    )


def _output(call: Json) -> str:
    parts = [
        part.content for part in call.get("content", ()) if isinstance(part, schema.ContentToolCallContent)
    ]
    return "\n".join(map(_as_text, parts))


def _command(arguments: Json) -> str:
    """A call's command as one line. The protocol leaves its form open: a line or a list of words."""
    words = arguments.get("command")
    return shlex.join(map(str, words)) if isinstance(words, list) else text_argument(arguments, "command")


def _as_text(block: Any) -> str:
    match block:
        case schema.TextContentBlock():
            return block.text
        case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(text=text)):
            return text
        case schema.ResourceContentBlock():
            return f"[{block.name}]({block.uri})"
    return f"[{block.type}]"
