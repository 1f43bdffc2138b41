"""Translating Claude Code's messages into our reports."""

import re

import claude_agent_sdk as sdk
from msgspec.structs import replace

from amos_tui.addons.runtimes.drivers.child import SeenCalls
from amos_tui.addons.runtimes.drivers.claude_tools import tool_use, usage_of
from amos_tui.harness.driver import Link, Observer
from amos_tui.harness.events import (
    REFUSED,
    Ending,
    Gauged,
    Remarked,
    Said,
    ToolEnded,
    ToolUse,
    Used,
    outcome_of,
)
from amos_tui.schema.live import ReasoningDelta, TextDelta
from amos_tui.schema.values import Json


class MessageReader:
    """Reads the messages of one turn, and reports them to the observer."""

    def __init__(self, observer: Observer, link: Link) -> None:
        self.observer, self._link = observer, link
        self.seen_calls = SeenCalls()
        self._uses: dict[str, ToolUse] = {}
        self._model = ""

    async def read(self, message: object) -> Ending | None:
        report = self.observer.report
        match message:
            case sdk.SystemMessage(subtype="init", data=facts):
                self._model = facts.get("model", "")
                await self._link.save(id=facts["session_id"])
                await report(Gauged(model=self._model))
            case sdk.SystemMessage(subtype="api_retry", data=facts):
                text = f"Retry {facts.get('attempt')} of {facts.get('max_retries')}: {facts.get('error')}"
                await report(Remarked(text=text, level="warning"))
            case sdk.SystemMessage(subtype="compact_boundary"):
                await report(Remarked(text="Claude Code compacted its context."))
            case sdk.StreamEvent(parent_tool_use_id=None, event=event):
                await self._read_stream(event)
            case sdk.AssistantMessage(error=None, content=blocks):
                for block in blocks:
                    if isinstance(block, sdk.TextBlock) and not message.parent_tool_use_id:
                        await report(Said(text=block.text))
                    elif isinstance(block, sdk.ToolUseBlock):
                        self._uses[block.id] = tool_use(block.id, block.name, block.input)
                        self.seen_calls.add(block.id)
            case sdk.UserMessage(content=list(blocks)):
                for block in blocks:
                    if isinstance(block, sdk.ToolResultBlock) and block.tool_use_id in self._uses:
                        await self._read_result(self._uses.pop(block.tool_use_id), block)
            case sdk.ResultMessage():
                await self._read_totals(message)
                return _ending(message)
        return None

    async def _read_stream(self, event: Json) -> None:
        match event:
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                await self.observer.report(TextDelta(text=text))
            case {"delta": {"type": "thinking_delta", "thinking": str(text)}}:
                await self.observer.report(ReasoningDelta(text=text))
            case {"type": "message_start", "message": {"usage": dict(counted)}}:
                await self.observer.report(Gauged(tokens=usage_of(counted).input or None))

    async def _read_result(self, use: ToolUse, block: sdk.ToolResultBlock) -> None:
        output = block.content or ""
        if not isinstance(output, str):
            output = "\n".join(part.get("text") or f"[{part.get('type')}]" for part in output)
        code = re.match(r"Exit code (\d+)", output) if block.is_error else None
        outcome = outcome_of(not block.is_error, int(code[1]) if code else None)
        await self.observer.report(ToolEnded(use=use, output=output, outcome=outcome))

    async def _read_totals(self, result: sdk.ResultMessage) -> None:
        usage, total = usage_of(result.usage or {}), result.total_cost_usd
        if total:  # of the conversation so far, while the tokens are the turn's
            before = self._link.handle.get("cost", 0.0)
            usage = replace(usage, cost=total - before if total > before else None)
            await self._link.save(cost=total)
        if usage.input or usage.output:
            await self.observer.report(Used(usage=usage))
        if figures := (result.model_usage or {}).get(self._model):
            await self.observer.report(Gauged(window=figures.get("contextWindow")))


def _ending(result: sdk.ResultMessage) -> Ending:
    if result.stop_reason == "refusal":
        return REFUSED
    if not result.is_error:
        return Ending()
    reason = result.result or "; ".join(result.errors or ()) or result.subtype
    return Ending(status="limit" if result.subtype.startswith("error_max") else "failed", reason=reason)
