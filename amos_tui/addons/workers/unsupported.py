"""What a file declares and AMOS does not act on. Each is a warning, with its code."""

from collections.abc import Iterator

from amos_tui.addons.workers.format.screen import broken_rule
from amos_tui.addons.workers.format.shape import Definition


def not_honoured(definition: Definition) -> Iterator[tuple[str, str]]:
    blueprint, links = definition.blueprint, definition.connectivity
    for member, given in (("version", definition.version), ("exportedAt", definition.exported_at)):
        if not given:
            yield "member_missing", f"The file has no {member}. It runs here, but other hosts may refuse it."
    for trigger in definition.triggers:
        if trigger.type == "schedule":
            yield (
                "trigger_off",
                f"Its schedule trigger ({trigger.cron}) fires only if amos agent schedule installs it.",
            )
        elif trigger.type != "manual":
            when = f" ({trigger.path})" if trigger.path else ""
            yield "trigger_off", f"Its {trigger.type} trigger{when} is off: it runs only when you start it."
    names = [tool.name for tool in blueprint.tools]
    accounts = [identity.channel for identity in links.identities]
    accounts += [f"{reading.provider} {reading.resource}" for reading in links.reads]
    accounts += [
        f"{delivery.channel} via {delivery.via}" for delivery in links.delivers if delivery.via not in names
    ]
    if accounts:
        yield "connectivity_off", f"It expects connections that AMOS does not make: {', '.join(accounts)}."
    ignored = [
        f"guardrails.{key}"
        for key in blueprint.guardrails
        if key not in ("sideEffectGate", "compositionPolicy")
    ]
    if blueprint.guardrails.get("sideEffectGate", "off") != blueprint.gate:
        ignored.append("guardrails.sideEffectGate")
    if blueprint.outcome_contract:
        ignored.append("outcomeContract")
    if blueprint.capability_plan:
        ignored.append("capabilityPlan")
    if blueprint.architecture not in ("", "solo"):
        ignored.append(f"the architecture {blueprint.architecture}")
    if ignored:
        yield "not_enforced", f"These are kept, and have no effect here: {', '.join(ignored)}."
    if definition.execution and definition.execution.target in ("cloud", "browser"):
        yield (
            "other_target",
            f"It was made for the {definition.execution.target}. {definition.execution.reason}",
        )
    for capsule in definition.capability_capsules:
        if problem := broken_rule(capsule.artifact.source):
            yield (
                "not_portable",
                f"A comment or string in the capsule {capsule.name} has {problem}. Other hosts may refuse the file.",
            )
