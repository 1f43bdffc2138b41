"""What a worker is, and what it asks of the user: all that they need to decide whether to run it."""

from amos_tui.addons.workers import trust
from amos_tui.addons.workers.format.contracts import Requirement
from amos_tui.addons.workers.format.rewrite import difference
from amos_tui.addons.workers.format.shape import Parameter
from amos_tui.addons.workers.models import wanted_models
from amos_tui.addons.workers.parameters import default_of
from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.summary import Sections, address, destination, filled
from amos_tui.addons.workers.tools.wiring import Wire
from amos_tui.schema.text import one_line

CHANGES = "Changed since you agreed to it"
_FOR_THE_FORM = ("parameter_invalid", "missing_binding", "server_untrusted")


def what_it_is(plan: Plan) -> Sections:
    """The sections that describe a worker, with any changes since the user agreed to it.

    Comparing two large versions is slow, so call it in a thread.
    """
    worker, definition, blueprint = plan.worker, plan.worker.definition, plan.worker.definition.blueprint
    changes = difference(plan.agreed_text, worker.text) if plan.agreed_text else ""
    contract = definition.evaluation
    checks = (
        [f"· {c.id}: {c.name} ({c.type}, {c.phase}, {c.severity})" for c in contract.checks]
        if contract
        else []
    )
    caveats = [
        f"! Asked for: {caveat.requested}\nInstead: {caveat.doing}\nWhy: {caveat.why}"
        + "".join(f"\n{option.label}: {option.detail}" for option in caveat.options)
        for caveat in blueprint.caveats
    ]
    known = [f"· {fact.key}: {fact.value}" for fact in definition.memory]
    known += [f"· {page.title}: {one_line(page.content, 400)}" for page in definition.brain]
    inputs = [f"It takes {', '.join(definition.inputs.accepts)}.", *map(_parameter, definition.parameters)]
    return filled(
        {
            f"Worker {worker.title}": [definition.description, str(worker.path or "")],
            CHANGES: [changes],
            "Caveats": caveats,
            "Inputs": inputs,
            "Sources": [_source(source, source.id in plan.bound) for source in definition.sources],
            f"Checks (on failure: {contract and contract.failure_policy})": checks,
            "Prompt": [blueprint.system_prompt or "None."],
            "Skills": [f"· {skill.name}, for {skill.trigger}\n{skill.recipe}" for skill in blueprint.skills],
            "What it knows": known,
        }
    )


def what_it_asks(plan: Plan, mode: str, *, form_follows: bool = False) -> Sections:
    """The sections on what a worker needs from the user: model, tools, capsules and gaps."""
    blueprint = plan.worker.definition.blueprint
    gaps = sorted(plan.gaps, key=lambda gap: gap.severity)
    if form_follows:
        lines = [gap.line for gap in gaps if gap.code not in _FOR_THE_FORM]
    else:
        lines = [gap.line_with_flag for gap in gaps]
    rules = [
        f"You are in {mode} mode. Your earlier approvals don't apply, and the file can grant itself nothing.",
        f"Its own side-effect gate is set to {blueprint.gate}." if blueprint.gate != "off" else "",
    ]
    capsules = [
        f"! {name} is off: {plan.quarantined[name]}."
        if name in plan.quarantined
        else f"✓ {name} is trusted: {digest}"
        for name, digest in trust.digests(plan.worker).items()
    ]
    return filled(
        {
            "Model": [
                f"It asks for {' or '.join(wanted_models(blueprint)) or 'a model of your choice'}.",
                f"Your data goes to {destination(plan)}." if plan.route else "",
                f"Your audio goes to {address(plan.transcriber)}." if plan.transcriber else "",
            ],
            "Tools: what it requests → what you grant": [_tool(wire, mode) for wire in plan.tools]
            or ["None."],
            "Your rules": rules if plan.tools else [],
            "Executable content": capsules,
            "Gaps": lines or ["✓ None."],
        }
    )


def _tool(wire: Wire, mode: str) -> str:
    if wire.gap and wire.gap.code != "server_untrusted":
        return f"! {wire.name} → nothing: {wire.does}"
    grant = (
        "reads only, and asks you first"
        if mode == "plan"
        else "runs without asking"
        if wire.runs_unasked(mode)
        else "asks you first"
    )
    return f"· {wire.name}: {wire.does} → {grant if wire.asks else 'needs no approval'}"


def _parameter(parameter: Parameter) -> str:
    default = default_of(parameter)
    facts = [parameter.type, "required" * parameter.required, default and f"default {default}"]
    facts += [" | ".join(option.value for option in parameter.options)]
    if parameter.artifact:
        facts += [" ".join(parameter.artifact.accepts), *parameter.artifact.structure]
    return f"· {parameter.name}: {parameter.label} ({'; '.join(filter(None, facts))})"


def _source(source: Requirement, bound: bool) -> str:
    facts = [source.kind, "required" * source.required, ", ".join(source.access.capabilities), source.mode]
    facts += [
        "must be cited" * source.must_be_cited,
        *source.structure.required,
        "bound" if bound else "not bound",
    ]
    return f"· {source.id}: {source.label} ({'; '.join(filter(None, facts))})"
