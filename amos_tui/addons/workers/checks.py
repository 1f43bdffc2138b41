"""A worker's checks. A check that cannot be made is skipped, which never counts as a pass."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from amos_tui.addons.workers.evidence import Item
from amos_tui.addons.workers.format.contracts import MINIMUM_SCORE, Check, Evaluation
from amos_tui.addons.workers.format.file import read_json
from amos_tui.addons.workers.format.schemas import output_problem
from amos_tui.addons.workers.plan import Plan
from amos_tui.agent.schema_check import not_json
from amos_tui.schema.values import Json


@dataclass(frozen=True)
class Facts:
    """What the checks judge: a run's plan, receipt, output and cited chunks."""

    plan: Plan
    receipt: Json
    output: str
    cited: Sequence[Item]

    def evidence(self, sources: Collection[str]) -> list[Json]:
        return [item.reference for item in self.cited if item.source in sources]


def verdict(check_id: str, passed: bool | None, message: str) -> Json:
    """A check's result, as a receipt entry. If `passed` is None, the check was skipped."""
    if passed is None:
        return {"checkId": check_id, "status": "skipped", "message": message}
    return {
        "checkId": check_id,
        "status": "passed" if passed else "failed",
        "score": int(passed),
        "message": message,
    }


def evaluate(check: Check, facts: Facts) -> Json:
    targets = check.targets(facts.plan.worker.definition.sources)
    result = verdict(check.id, *_judge(check, facts, targets))
    return result | ({"evidence": facts.evidence(targets)} if check.type == "citation" else {})


def citation_rules(facts: Facts, invented: Sequence[str]) -> list[Json]:
    """Check that required sources are cited and no id is invented, whatever the failure policy says."""
    found = {
        n: facts.evidence([n]) for n, bound in facts.plan.bound.items() if bound.requirement.must_be_cited
    }
    results = [
        verdict(
            f"source-citation:{name}", bool(cited), f"The output {'cites' if cited else 'must cite'} {name}."
        )
        | {"evidence": cited}
        for name, cited in found.items()
    ]
    message = f"The output cites {', '.join(invented[:10])}, which it was never given."
    return ([verdict("source-citation:unknown-marker", False, message)] if invented else []) + results


def minimum_score(contract: Evaluation, results: Sequence[Json]) -> list[Json]:
    if contract.minimum_score is None:
        return []
    own = {check.id for check in contract.checks}
    scores = [result["score"] for result in results if result["checkId"] in own and "score" in result]
    mean = sum(scores) / len(scores) if scores else 0
    message = f"The score is {mean:.2f}, and the minimum is {contract.minimum_score:g}."
    return [verdict(MINIMUM_SCORE, mean >= contract.minimum_score, message) | {"score": mean}]


def blockers(contract: Evaluation, results: Sequence[Json]) -> list[Json]:
    """The results that stop the run, under the contract's failure policy."""
    grave = {check.id for check in contract.checks if check.severity == "error"} | {MINIMUM_SCORE}
    found = [result for result in results if result["checkId"] in grave and result["status"] != "passed"]
    return [] if contract.failure_policy == "warn" else found


def _judge(check: Check, facts: Facts, targets: list[str]) -> tuple[bool | None, str]:
    plan = facts.plan
    if check.type in ("invariant", "custom"):
        return None, f"No program can check this: {check.assertion}"
    if check.type == "output-schema":
        if check.phase != "post-run":
            return None, "There is no output before the run."
        try:
            problem = output_problem(read_json(facts.output), check.config["schema"])
        except ValueError as error:
            problem = f"it is {not_json(facts.output, error)}"
        return (
            not problem,
            f"The output does not fit: {problem}." if problem else "The output fits its schema.",
        )
    if not targets:
        return None, "It names no source, and none is required."
    if check.type == "write-boundary":
        return _boundary(facts, targets)
    if check.type == "citation":
        lacking, quality = [name for name in targets if not facts.evidence([name])], "cited"
    else:
        stale = [name for name in targets if check.type == "freshness" and plan.is_stale(name)]
        lacking = [name for name in targets if name not in plan.bound or name in stale]
        quality = "fresh" if check.type == "freshness" else "ready"
    return (
        not lacking,
        f"Not {quality}: {', '.join(lacking)}." if lacking else f"{quality.title()}: {', '.join(targets)}.",
    )


def _boundary(facts: Facts, targets: list[str]) -> tuple[bool | None, str]:
    writes, actions = facts.receipt["writes"], facts.receipt["actions"]
    if beyond := {w["sourceId"] for w in writes if w["status"] != "rejected"}.difference(targets):
        return False, f"It wrote to {', '.join(sorted(beyond))}, which is outside {', '.join(targets)}."
    # Any call to the outside may reach a source that is a service.
    online = any(bound.state.kind == "provider" for bound in facts.plan.bound.values())
    if unseen := {
        a["toolName"] for a in actions if a["metadata"]["began"] and (online or not a["metadata"]["watched"])
    }:
        return None, f"AMOS cannot see what was written by {', '.join(sorted(unseen))}."
    return True, f"It wrote to no source outside {', '.join(targets)}."
