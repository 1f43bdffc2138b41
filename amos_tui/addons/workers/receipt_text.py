"""Formats a receipt as text."""

from amos_tui.addons.workers.citations import by_file
from amos_tui.addons.workers.summary import Sections, filled
from amos_tui.schema.text import listed, money, one_line, plural
from amos_tui.schema.values import Json

_VERDICTS = {"passed": "✓ passed ", "failed": "✗ failed ", "skipped": "⊘ skipped"}
_OUTCOMES = {"succeeded": "✓", "approved": "✓", "unknown": "?", "paused": "?", "pending": "?"}


def closing(receipt: Json) -> str:
    """The receipt's summary for the transcript, which already shows the output and any error."""
    sections = receipt_sections(receipt)
    lines = [
        line
        for heading in ("Sources read", "Writes", "Checks", "Actions")
        for line in sections.get(heading, ())
    ]
    cited = dict.fromkeys(filter(None, (entry.get("file") for entry in receipt.get("citations", ()))))
    lines += [f"· cited {one_line(listed(list(cited)), 400)}"] * bool(cited)
    head = f"Receipt {receipt['runId'][:8]} · {status_of(receipt)} · {_cost(receipt)}"
    if receipt["status"] == "paused":
        return f"{head} · your next message is the answer"
    return "\n".join([f"{head} · /agent receipt", *lines])


def status_of(receipt: Json) -> str:
    status, outcome = receipt["status"], receipt["metadata"]["outcomeStatus"]
    if (receipt["actions"] or receipt["metadata"].get("undelivered")) and status not in (outcome, "paused"):
        return f"{status}, actions {outcome}"
    return f"{status}, not delivered" if _untried(receipt) else status


def _untried(receipt: Json) -> list[str]:
    return list(receipt["metadata"].get("untried", ())) if receipt["status"] == "succeeded" else []


def run_mark(receipt: Json) -> str:
    """The symbol for a run's status. A run gets no tick if any of its actions did not succeed."""
    return "!" if status_of(receipt).startswith("succeeded,") else _mark(receipt["status"])


def _mark(status: str) -> str:
    return _OUTCOMES.get(status, "✗")


def receipt_sections(receipt: Json) -> Sections:
    facts = receipt["metadata"]
    tokens = "tokens unknown" if facts["totalTokens"] is None else plural(facts["totalTokens"], "token")
    sections = {
        one_line(f"{facts['agentName']} {receipt.get('agentVersion', '')}"): [
            f"{run_mark(receipt)} {status_of(receipt)}",
            *([receipt["error"]["message"]] if "error" in receipt else []),
            f"{facts['model']} · {plural(facts['llmCalls'], 'call')} · {tokens} · {_cost(receipt)}",
            f"Run {receipt['runId']}, session {facts['session']}",
            f"From {receipt['startedAt']}"
            + (f" to {receipt.get('completedAt')}" if "completedAt" in receipt else ""),
            *(["! This receipt could not be saved."] if "receiptPersistence" in facts else []),
        ],
        "Sources read": list(map(_read, receipt["reads"])),
        "Writes": [
            f"! {w['operation']} {w['sourceId']}: {w['target']}, {w['status']}" for w in receipt["writes"]
        ],
        "Checks": [
            f"{_VERDICTS[e['status']]} {e['checkId']}: {one_line(e['message'], 400)}"
            for e in receipt["evaluations"]
        ],
        "Actions": [f"{_mark(a['status'])} {a['toolName']}: {a['message']}" for a in receipt["actions"]]
        + [f"✗ Not delivered: {why}" for why in facts.get("undelivered", ())]
        + [
            f"! Nothing was delivered through {name}: the model never called it" for name in _untried(receipt)
        ],
        "Approvals": [
            f"{_mark(a['decision'])} {a['decision']} {a['action']} {a.get('sourceId', '')}"
            for a in receipt["approvals"]
        ],
        "Citations": [f"· {line}" for line in by_file(receipt.get("citations", ()))],
        "Repairs": [f"! {one_line(problem, 400)}" for problem in facts.get("repairs", ())],
        "Output": [f"SHA-256 {receipt['output']['contentHash']}"] if "output" in receipt else [],
    }
    return filled(sections)


def _cost(receipt: Json) -> str:
    cents = receipt["metadata"]["costCents"]
    return money(None if cents is None else cents / 100)


def _read(read: Json) -> str:
    names = dict.fromkeys(found.get("artifact", {}).get("relativePath", "") for found in read["evidence"])
    share = (
        f"{read['chunkCount']} of {plural(read['chunksInSource'], 'chunk')}"
        if read["chunksInSource"]
        else plural(read["chunkCount"], "chunk")
    )
    revision = f"revision {read['revision']['id'][:12]}" if "revision" in read else ""
    return f"· read {read['sourceId']}: " + " · ".join(
        filter(None, [one_line(", ".join(filter(None, names)), 100), revision, share])
    )
