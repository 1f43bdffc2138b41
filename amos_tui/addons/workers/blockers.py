"""What is certain to stop a worker, as far as that can be told before it runs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.addons.workers.effects import roles_of
from amos_tui.addons.workers.format.contracts import MINIMUM_SCORE, Check
from amos_tui.addons.workers.gaps import Gap
from amos_tui.schema.ports import Mode

if TYPE_CHECKING:
    from amos_tui.addons.workers.plan import Plan


def failing_checks(plan: "Plan") -> list[Gap]:
    """The checks that no answer can pass. Under `block` they are errors, since the run would be spent for nothing."""
    contract = plan.worker.definition.evaluation
    if not contract or contract.failure_policy == "warn":
        return []
    blocks = contract.failure_policy == "block"
    return [
        Gap(
            code="check_cannot_pass",
            message=f"The check {name} cannot pass: {why}. So every run "
            + (
                'is rejected. Mend it, or give it the severity "warning".'
                if blocks
                else "needs your approval."
            ),
            severity="error" if blocks else "warning",
            flag=f"--approve {name} overrules it.",
        )
        for name, why in _hopeless(plan)
        if name not in plan.run_inputs.approved
    ]


def unattended(plan: "Plan", mode: Mode) -> list[Gap]:
    """The plan's gaps, with those of a run that nobody watches, and so nobody can approve."""
    definition = plan.worker.definition
    gaps = [replace(gap, severity="error") if gap.code == "check_cannot_pass" else gap for gap in plan.gaps]
    for name, bound in plan.bound.items():
        asks = bound.requirement.approval.read
        settled = name in plan.run_inputs.approved or (asks == "on-bind" and bound.saved.get("approvedAt"))
        if asks != "not-required" and not settled:
            message = f"The source {name} may be read only with your approval."
            gaps.append(Gap(code="approval_needed", message=message, flag=f"Give --approve {name}."))
    gate = definition.blueprint.gate
    armed = gate != "off" and any(bound.requirement.readable for bound in plan.bound.values())
    roles = {role.name: role for role in roles_of(plan.tools, definition).values()}
    for wire in plan.tools:
        role = roles[wire.name]
        if wire.gap and role.promised:
            message = f"It delivers its result through {wire.name}, which it lacks."
            gaps.append(Gap(code="delivery_blocked", message=message, flag=wire.gap.flag))
        elif not wire.gap and armed and role.kind("write") in ("effect", "both") and role.delivers("read"):
            fate = "refuses" if gate == "refuse" else "needs a person to confirm"
            message = f"Its sources arm its side-effect gate, which then {fate} every call of {wire.name}."
            gaps.append(Gap(code="delivery_blocked", message=message))
        elif not wire.gap and wire.asks and not wire.runs_unasked(mode):
            message = f"In {mode} mode a call of {wire.name} needs approval, which a script cannot give."
            flag = f"Give --mode {'edit' if wire.runs_unasked('edit') else 'auto'}."
            gap = Gap(code="approval_needed", message=message, flag=flag)
            gaps.append(gap if role.promised else replace(gap, severity="warning"))
    return gaps


def _hopeless(plan: "Plan") -> Iterator[tuple[str, str]]:
    contract = plan.worker.definition.evaluation
    assert contract
    fates = [(check, *_fate(check, plan)) for check in contract.checks]
    yield from ((check.id, why) for check, why, _ in fates if why and check.severity == "error")
    scores = [not why for _, why, scored in fates if scored]
    if (best := sum(scores) / len(scores) if scores else 0) < (contract.minimum_score or 0):
        yield MINIMUM_SCORE, f"the best score is {best:.2f}, and minimumScore is {contract.minimum_score:g}"


def _fate(check: Check, plan: "Plan") -> tuple[str, bool]:
    """Why a check cannot pass, if it cannot, and whether it gets a score, which a skipped one does not."""
    sources = {source.id: source for source in plan.worker.definition.sources}
    targets = check.targets(sources.values())
    if check.type in ("invariant", "custom"):
        return "it is prose, which no program can judge", False
    if check.type in ("output-schema", "citation") and check.phase != "post-run":
        return f"there is no answer yet in the phase {check.phase}", check.type == "citation" and bool(
            targets
        )
    if check.type == "output-schema":
        return "", True
    if not targets:
        return "it names no source, and none is required", False
    if check.type == "write-boundary":
        return "", True
    if unbound := [name for name in targets if name not in plan.bound and not sources[name].required]:
        return f"{', '.join(unbound)} is not bound", True
    if check.type == "freshness" and (stale := [name for name in targets if plan.is_stale(name)]):
        return f"{', '.join(stale)} is stale", True
    if check.type == "citation" and (unread := [name for name in targets if not sources[name].readable]):
        return f"{', '.join(unread)} may not be read", True
    return "", True
