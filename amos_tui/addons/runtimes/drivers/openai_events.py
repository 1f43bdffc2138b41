"""Translates the events and items of an Agents API session into harness reports."""

import json
from typing import Any

from openai.types.beta import AgentSessionEvent
from openai.types.beta.agents.sessions import Turn

from amos_tui.harness.driver import Observer
from amos_tui.harness.events import STOPPED, Ending, Remarked, Said, ToolEnded, ToolUse, Used, outcome_of
from amos_tui.schema.live import ReasoningDelta, TextDelta
from amos_tui.schema.models import Usage
from amos_tui.schema.outcomes import Outcome


async def read_event(event: AgentSessionEvent, observer: Observer) -> Ending | None:
    match event.type:
        case "agent.session.turn.output_text.delta":
            await observer.report(TextDelta(text=event.delta))
        case "agent.session.turn.reasoning_summary_text.delta":
            await observer.report(ReasoningDelta(text=event.delta))
        case "agent.session.turn.item.added" | "agent.session.turn.item.done":
            await read_item(event.item, observer)
        case "agent.session.turn.completed" | "agent.session.turn.failed" | "agent.session.turn.cancelled":
            return await read_turn(
                event.turn.model_copy(update={"usage": event.usage or event.turn.usage}), observer
            )
        case "agent.session.failed" | "agent.session.expired":
            return session_ended(getattr(event.session, "error", None) or event.type.rpartition(".")[2])
        case "agent.session.requires_action":
            text = "It waits for an approval or a tool that AMOS does not give. Stop the turn to go on."
            await observer.report(Remarked(text=text, level="warning"))
        case "error":
            await observer.report(Remarked(text=event.error.message, level="warning"))
    return None


async def read_item(item: Any, observer: Observer) -> None:
    output, code = "", None
    match item.type:
        case "message" if item.role == "assistant" and item.status == "completed":
            return await observer.report(
                Said(id=item.id or "", text="".join(part.text for part in item.content))
            )
        case "command_execution":
            command, output, code = item.command, item.output or "", item.exit_code
            use = ToolUse(
                id=item.id,
                name="shell",
                kind="command",
                summary=command,
                arguments={"command": command},
                remote=True,
            )
        case "web_search_call":
            action = item.action.to_json(indent=None) if item.action else ""
            use = ToolUse(id=item.id, name="web_search", kind="read", summary=action, remote=True)
        case "mcp_call":
            output = json.dumps(item.error or item.output, ensure_ascii=False)
            name = f"{item.server_label}/{item.name}"
            use = ToolUse(id=item.id, name=name, arguments={"arguments": item.arguments}, remote=True)
        case _:
            return None
    if item.status == "in_progress":
        return await observer.report(use)
    outcome = outcome_of(item.status == "completed", code)
    if item.status == "incomplete":
        outcome = Outcome(status="cancelled", completion="unknown")
    return await observer.report(ToolEnded(use=use, output=output, outcome=outcome))


async def read_turn(turn: Turn, observer: Observer) -> Ending | None:
    if turn.status not in ("completed", "failed", "cancelled"):
        return None
    if counted := turn.usage:
        usage = Usage(
            input=counted.input_tokens,
            output=counted.output_tokens,
            cache_read=counted.input_tokens_details.cached_tokens,
            reasoning=counted.output_tokens_details.reasoning_tokens,
        )
        await observer.report(Used(usage=usage))
    failed = Ending(status="failed", reason=turn.error.message if turn.error else "The turn failed.")
    return {"completed": Ending(), "cancelled": STOPPED}.get(turn.status, failed)


def session_ended(why: str) -> Ending:
    return Ending(
        status="failed", reason=f"The hosted session has ended ({why}). /runtime new starts another."
    )
