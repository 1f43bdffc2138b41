"""The receipt's entries for external effects, and their overall outcome."""

from collections.abc import Iterable
from uuid import uuid4

from amos_tui.addons.workers.effects import INVOKE, Role
from amos_tui.addons.workers.format.javascript import timestamp
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.values import Json


def action_entry(receipt: Json, role: Role, event: ToolFinished, at: float, details: Json) -> Json:
    """The receipt's entry for a finished tool call. `details` come from the tool, and take precedence."""
    outcome, run = event.outcome, receipt["runId"]
    provider, _, operation = role.name.replace(":", ".").rpartition(".")
    began = outcome.completion != "not_started"
    in_doubt = outcome.completion == "unknown" or (
        began and role.name == INVOKE and outcome.status == "cancelled"
    )
    status = details.get("status", "unknown" if in_doubt else "succeeded" if outcome.ok else "failed")
    message = details.get("message", outcome.label)
    entry = {
        "id": str(uuid4()),
        "runId": run,
        "agentId": receipt["agentId"],
        "userId": "local",
        "toolCallId": event.call_id,
        "toolName": role.name,
        "provider": provider or role.name,
        "operation": operation,
        "required": True,
        "requiredProof": "accepted",
        "verification": "synchronous",
        "status": status,
        "proof": "accepted" if status == "succeeded" else "none",
        "idempotencyKey": f"{run}:{event.call_id}",
        "startedAt": timestamp(at - (event.seconds or 0)),
        "updatedAt": timestamp(at),
        "completedAt": timestamp(at) if status in ("succeeded", "failed") else None,
        "providerStatus": outcome.detail if began and outcome.detail else None,
        "credentialId": role.credential or None,
        "target": role.target or None,
        "message": message,
        "retryable": None if status == "succeeded" else not began,  # only what never began is sure to be safe
        "error": message if status == "failed" else None,
    }
    facts = {"evidence": event.evidence and f"e{event.evidence}", "began": began, "watched": role.watched}
    known = {member: given for member, given in entry.items() if given is not None}
    return known | details | {"metadata": facts | details.get("metadata", {})}


def outcome_status(run: str, actions: Iterable[Json]) -> str:
    """The overall outcome, from the run's status and those of its actions."""
    statuses = {action["status"] for action in actions}
    if run == "paused" or "pending" in statuses:
        return "pending"
    if not statuses:
        return "succeeded" if run == "succeeded" else "failed"
    if "unknown" in statuses:
        return "unknown"
    if statuses == {"succeeded"}:
        return "succeeded" if run == "succeeded" else "partial"
    return "partial" if "succeeded" in statuses else "failed"
