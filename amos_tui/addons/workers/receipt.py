"""The receipt of a run, built from what the session commits."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from uuid import uuid4

from amos_tui.addons.workers import deliveries
from amos_tui.addons.workers.actions import action_entry, outcome_status
from amos_tui.addons.workers.checks import verdict
from amos_tui.addons.workers.effects import Role, roles_of
from amos_tui.addons.workers.evidence import Item
from amos_tui.addons.workers.format.javascript import timestamp
from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.tools.wiring import wire_name
from amos_tui.agent.spec import RunResult
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.state.spend import Spend

_TOTALS = ("calls", "input", "output", "cache_read", "cache_write", "cost", "uncounted", "unpriced")
_STATUSES = {"done": "succeeded", "cancelled": "cancelled"}


@dataclass
class ReceiptBuilder:
    """Builds a run's receipt from its events.

    It is plain data, so that it can be stored as the run goes, and finished after a crash.
    """

    worker: str
    receipt: Json
    roles: dict[str, Role]
    checks: list[str]
    seq: int  # of the last event that it has followed
    attempt: Spend = field(default_factory=Spend)  # since this start or resume
    details: dict[str, Json] = field(default_factory=dict)  # what a tool adds to its action, by call id
    fingerprints: dict[str, str] = field(default_factory=dict)  # of the calls under way, by id

    @classmethod
    def open(cls, plan: Plan, session: Session, paused: Json | None) -> "ReceiptBuilder":
        """Start a new receipt, or continue `paused`, the receipt of the run so far."""
        assert plan.route
        definition, target = plan.worker.definition, plan.route.target
        receipt: Json = deepcopy(paused or {}) or {
            "version": 1,
            "id": str(uuid4()),
            "runId": str(uuid4()),
            "agentId": definition.id,
            **({"agentVersion": definition.version} if definition.version else {}),
            "startedAt": timestamp(),
            **{member: [] for member in ("reads", "writes", "approvals", "actions")},
            "metadata": {"usage": dict.fromkeys(_TOTALS, 0)},
        }
        receipt["evaluations"] = []
        receipt["metadata"].pop("receiptPersistence", None)
        receipt["metadata"] |= {
            "agentName": definition.name,
            "session": session.root.id,
            "log": session.id,  # another, for a worker that was invoked
            "sourceAuthorityFingerprint": plan.worker.reach,
            "model": target.model,
            "connector": target.connector,
        }
        checks = [check.id for check in definition.evaluation.checks] if definition.evaluation else []
        return cls(plan.worker.key, receipt, roles_of(plan.tools, definition), checks, session.state.seq)

    def role(self, tool: str) -> Role | None:
        """The role of a worker's tool. None for those that AMOS adds, which only read evidence and sources."""
        return self.roles.get(wire_name(tool))

    def follow(self, logged: Logged) -> Json | None:
        """Update the receipt from an event, and return the action that it adds, if any."""
        self.seq, event = logged.seq, logged.event
        if isinstance(event, CallEnded):
            self.attempt.add(event)
        if isinstance(event, ToolStarted):
            self.fingerprints[event.call_id] = event.fingerprint
        if not isinstance(event, ToolFinished):
            return None
        same = self.fingerprints.pop(event.call_id, "")
        if not (role := self.role(event.tool)):
            deliveries.note_unknown(self.receipt["metadata"], self.roles.values(), event)
            return None
        deliveries.note_call(self.receipt["metadata"], role, event)
        if not role.acted(event):
            return None
        action = action_entry(self.receipt, role, event, logged.at, self.details.pop(event.call_id, {}))
        action["metadata"] |= {"fingerprint": same, "delivers": role.delivers(event.effect)}
        carried_on = ("pending", action.get("providerReference"))
        actions = self.receipt["actions"]
        actions[:] = [
            *(a for a in actions if (a["status"], a.get("providerReference")) != carried_on),
            action,
        ]
        return action

    def note_reads(self, items: Sequence[Item]) -> None:
        noted, now = (
            {known["title"] for read in self.receipt["reads"] for known in read["evidence"]},
            timestamp(),
        )
        for item in items:
            if item.id not in noted:
                read = self._read_of(item)
                read["evidence"].append(item.reference | {"title": item.id, "retrievedAt": now})
                read["chunkCount"] += not item.is_result

    def note_approval(
        self, action: str, approved: bool, source: str | None = None, at: str | None = None
    ) -> None:
        decision = {"decision": "approved" if approved else "rejected", "decidedAt": at or timestamp()}
        entry = {"id": str(uuid4()), "action": action, **decision, "decidedBy": "user"}
        self.receipt["approvals"].append(entry | ({"sourceId": source} if source else {}))

    def approved(self, action: str, source: str | None = None) -> bool:
        wanted = (action, source, "approved")
        return any(
            (a["action"], a.get("sourceId"), a["decision"]) == wanted for a in self.receipt["approvals"]
        )

    def close(
        self, result: RunResult, cited: Sequence[Json] = (), paused: bool = False, at: float | None = None
    ) -> Json:
        receipt, at = self.receipt, at or time.time()
        receipt["status"] = status = "paused" if paused else _STATUSES.get(result.status, "failed")
        if not paused:
            receipt["completedAt"] = timestamp(at)
            made = {entry["checkId"] for entry in receipt["evaluations"]}
            left = (check for check in self.checks if check not in made)
            receipt["evaluations"] += [verdict(check, None, "The run ended first.") for check in left]
        if status == "succeeded":
            digest = sha256(result.text.encode()).hexdigest()
            receipt["citations"] = list(cited)
            supplied = [known for read in receipt["reads"] for known in read["evidence"]]
            receipt["output"] = {"mediaType": "text/plain", "contentHash": digest, "evidence": supplied}
        elif not paused:
            code = "aborted" if status == "cancelled" else "run_failed"
            receipt["error"] = {"code": code, "message": result.reason}
        unsent = deliveries.conclusion(receipt["metadata"], self.roles.values())
        receipt["metadata"] |= (
            self._totals()
            | unsent
            | {
                "outcomeStatus": outcome_status(status, receipt["actions"], bool(unsent["undelivered"])),
                "latencyMs": round((at - datetime.fromisoformat(receipt["startedAt"]).timestamp()) * 1000),
            }
        )
        return receipt

    def _totals(self) -> Json:
        earlier, attempt = self.receipt["metadata"]["usage"], self.attempt
        usage = {total: earlier[total] + getattr(attempt, total) for total in _TOTALS}
        return {
            "usage": usage,
            "llmCalls": usage["calls"],
            "totalTokens": None if usage["uncounted"] else usage["input"] + usage["output"],
            "costCents": None if usage["unpriced"] else usage["cost"] * 100,
            "attemptCostCents": None if attempt.unpriced else attempt.cost * 100,
            "attemptUsageExact": not attempt.uncounted,
        }

    def _read_of(self, item: Item) -> Json:
        """The receipt's `reads` entry for an item, added if need be. Each source revision has one."""
        bound, reads = item.bound, list[Json](self.receipt["reads"])
        wanted = (item.source, bound and bound.state.revision)
        for read in reads:
            if (read["sourceId"], read.get("revision", {}).get("id")) == wanted:
                return read
        read = {"sourceId": item.source, "evidence": [], "chunkCount": 0}
        read |= {"chunksInSource": bound and bound.state.chunks} | (
            {"revision": bound.revision} if bound else {}
        )
        self.receipt["reads"].append(read)
        return read
