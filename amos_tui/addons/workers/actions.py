"""The receipt's entries for external effects, and their overall outcome."""

from collections.abc import Iterable
from uuid import uuid4

from amos_tui.addons.workers.effects import INVOKE, SHELL, Role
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


def outcome_status(run: str, actions: Iterable[Json], undelivered: bool) -> str:
    """The overall outcome, from the run's status, those of its actions, and any delivery that never became one."""
    statuses = {action["status"] for action in actions} | ({"failed"} if undelivered else set())
    if run == "paused" or "pending" in statuses:
        return "pending"
    if not statuses:
        return "succeeded" if run == "succeeded" else "failed"
    if "unknown" in statuses:
        return "unknown"
    if statuses == {"succeeded"}:
        return "succeeded" if run == "succeeded" else "partial"
    return "partial" if "succeeded" in statuses else "failed"


def left_undone(receipt: Json) -> str:
    """What a run tried to do and did not, whatever its answer says. Empty if there is nothing.

    A failed delivery is made good only by the same call succeeding, since another may be for someone else. Any other
    tool may need a few tries, so only its last counts. A command's exit status is an answer, and so is the user's no.
    """
    actions = receipt["actions"]
    declined = {entry["action"] for entry in receipt["approvals"] if entry["decision"] == "rejected"}
    problems = list(receipt["metadata"]["undelivered"])
    for at, action in enumerate(actions):
        name, facts = action["toolName"], action["metadata"]
        exact = facts.get("delivers") and facts["began"]
        made_good = any(
            (later["toolName"], later["status"], later.get("target"))
            == (name, "succeeded", action.get("target"))
            and (not exact or later["metadata"].get("fingerprint") == facts["fingerprint"])
            for later in actions[at + 1 :]
        )
        answered = (
            (name == SHELL and not facts.get("delivers")) if facts["began"] else f"tool:{name}" in declined
        )
        if action["status"] in ("failed", "unknown") and not (made_good or answered):
            problems.append(f"{name}: {action['message']}")
    listed = "; ".join(dict.fromkeys(problems))
    return listed and f"Whatever the answer says, this was not done, or not confirmed: {listed}."
