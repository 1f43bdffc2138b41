"""Everything that a run would use, and every gap, worked out with no model call and no connection."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from amos_tui.addons.workers import parameters, trust
from amos_tui.addons.workers.bindings import ABOUT_AGE, Bound, check_source
from amos_tui.addons.workers.blockers import failing_checks
from amos_tui.addons.workers.format.contracts import MINIMUM_SCORE
from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.format.shape import Parameter
from amos_tui.addons.workers.gaps import Gap, warning
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.inputs import kind_of, read_input
from amos_tui.addons.workers.models import choose
from amos_tui.addons.workers.tools.code import RUN_CODE
from amos_tui.addons.workers.tools.sandbox import sandbox_problem
from amos_tui.addons.workers.tools.wiring import Wire, wires
from amos_tui.addons.workers.unsupported import not_honoured
from amos_tui.config.connectors import LAUNCH
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.config.sections.workers import WorkerSettings
from amos_tui.routing.decide import require_local
from amos_tui.schema.errors import AmosError, ConfigError, UsageError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.messages import Attachment
from amos_tui.schema.models import Route, Target
from amos_tui.store import workers


@dataclass
class Plan:
    """A worker with its resolved model, parameters, sources and tools, and any gaps."""

    worker: Worker
    run_inputs: WorkerInputs
    gaps: list[Gap] = field(default_factory=list)
    route: Route | None = None
    values: dict[str, str] = field(default_factory=dict)
    attachments: list[Attachment] = field(default_factory=list)
    audio: list[tuple[str, bytes]] = field(default_factory=list)
    transcriber: Target | None = None
    bound: dict[str, Bound] = field(default_factory=dict)
    tools: list[Wire] = field(default_factory=list)
    agreed: bool = False  # the user has consented to this very file
    agreed_text: str | None = None  # the last version that they consented to
    quarantined: dict[str, str] = field(default_factory=dict)

    @property
    def ready(self) -> bool:
        return all(gap.severity != "error" for gap in self.gaps)

    def is_stale(self, source: str) -> bool:
        return any(gap.code in ABOUT_AGE and gap.subject == f"source:{source}" for gap in self.gaps)

    def fail(self, code: str, message: str, subject: str = "") -> None:
        self.gaps.append(Gap(code=code, message=message, subject=subject))


async def make_plan(
    host: Host,
    worker: Worker,
    run_inputs: WorkerInputs,
    pins: Mapping[str, str] | None = None,
    new: Collection[str] = (),
) -> Plan:
    """Resolve all that a run needs, and collect its gaps.

    `pins` is given for a run that continues: its snapshots are fixed, and only `new` parameters are read.
    """
    store, definition = host.session.store, worker.definition
    run_inputs = replace(
        run_inputs, sources={name: path and str(host.path(path)) for name, path in run_inputs.sources.items()}
    )
    plan = Plan(worker, run_inputs)
    plan.route, plan.gaps = await asyncio.to_thread(
        choose, host.connectors, definition.blueprint, run_inputs, host.target
    )
    _check_names(plan)
    for parameter in definition.parameters:
        try:
            await _take_parameter(host, plan, parameter, read=pins is None or parameter.name.lower() in new)
        except UsageError as error:
            problem = f"is not usable. {error}" if type(error) is not UsageError else error
            message = f"The parameter {parameter.name} ({parameter.label}) {problem}"
            flag = f"Give --param {parameter.name}=VALUE." if str(error) == "is required." else ""
            plan.gaps.append(
                Gap(
                    code="parameter_invalid",
                    message=message,
                    subject=f"parameter:{parameter.name}",
                    flag=flag,
                )
            )
    for given in run_inputs.files:
        try:
            await _take_file(host, plan, given)
        except UsageError as error:
            plan.fail("input_invalid", str(error), "file")
    for target in filter(None, [plan.route.target if plan.route else None, plan.transcriber]):
        try:
            require_local(target, host.settings.get(RoutingSettings))
        except AmosError as error:
            plan.fail("model_not_local", str(error), "model")
    for wanted in definition.sources:
        bound, gaps = await check_source(
            host, worker, wanted, run_inputs.sources.get(wanted.id), (pins or {}).get(wanted.id)
        )
        plan.bound |= {wanted.id: bound} if bound else {}
        plan.gaps += gaps
    plan.agreed, plan.agreed_text = await trust.agreed_text(store, worker)
    mapping = await store.read(workers.state, worker.key, "mapping") | run_inputs.tools
    own = await host.own_tools() if host.own_tools and any(mapping.values()) else {}
    references = definition.blueprint.tools
    runs_code = definition.capability_capsules or any(tool.name == RUN_CODE for tool in references)
    no_sandbox = await sandbox_problem() if runs_code else ""
    plan.tools = wires(host, references, mapping, own, host.starts_servers or plan.agreed, no_sandbox)
    plan.gaps += [wire.gap for wire in plan.tools if wire.gap]
    plan.quarantined = await trust.quarantined(store, worker, host.trusted_digests)
    if no_sandbox:
        plan.quarantined = dict.fromkeys(trust.digests(worker), no_sandbox) | plan.quarantined
    plan.gaps += [
        warning("capsule_off", f"The capsule {n} stays off: {why}.") for n, why in plan.quarantined.items()
    ]
    plan.gaps += [warning(code, message) for code, message in not_honoured(definition)]
    plan.gaps += _unwatched(plan) + failing_checks(plan)
    return plan


def _check_names(plan: Plan) -> None:
    definition, run_inputs = plan.worker.definition, plan.run_inputs
    sources = [source.id for source in definition.sources]
    checks = [check.id for check in definition.evaluation.checks] if definition.evaluation else []
    for what, given, known in (
        (
            "parameter",
            [n.lower() for n in run_inputs.parameters],
            [p.name.lower() for p in definition.parameters],
        ),
        ("source", list(run_inputs.sources), sources),
        ("tool", list(run_inputs.tools), [tool.name for tool in definition.blueprint.tools]),
        ("source or check", list(run_inputs.approved), [*sources, *checks, MINIMUM_SCORE]),
    ):
        for name in (name for name in given if name not in known):
            plan.fail(
                "unknown_name", f"The worker has no {what} {name}. It has: {', '.join(known) or 'none'}."
            )


async def _take_parameter(host: Host, plan: Plan, parameter: Parameter, read: bool) -> None:
    given = {name.lower(): text for name, text in plan.run_inputs.parameters.items()}.get(
        parameter.name.lower(), ""
    )
    if not (text := parameters.value_of(parameter, given)):
        return
    if parameter.type == "file" and parameter.artifact:
        path = host.path(text)
        text = path.name  # the model needs no more of the user's path
        if read:
            parameters.check_kind(parameter.artifact, text)
            content, structure = await asyncio.to_thread(read_input, path, host.workspace)
            parameters.check_structure(parameter.artifact, text, structure)
            if isinstance(content, bytes):
                raise UsageError("cannot be audio. Give that with --input-file.")
            plan.attachments.append(replace(content, name=f"{text} (the parameter {parameter.name})"))
    plan.values[parameter.name] = text


async def _take_file(host: Host, plan: Plan, given: str) -> None:
    path, accepts = host.path(given), plan.worker.definition.inputs.accepts
    if kind_of(path) not in accepts:
        raise UsageError(f"The worker takes {' or '.join(accepts)}, and {path.name} is {kind_of(path)}.")
    content, _ = await asyncio.to_thread(read_input, path, host.workspace)
    if isinstance(content, Attachment):
        plan.attachments.append(content)
        return
    connectors = host.connectors
    able = ([LAUNCH] if plan.run_inputs.connector == LAUNCH else []) + [
        n for n, c in connectors.all().items() if c.vendor == "openai"
    ]
    if not able:
        raise ConfigError(
            "Audio goes to OpenAI's transcription API. Set OPENAI_API_KEY, or give the words as text."
        )
    plan.transcriber = connectors.target(able[0], host.settings.get(WorkerSettings).transcription_model)
    plan.audio.append((path.name, content))


def _unwatched(plan: Plan) -> list[Gap]:
    contract, names = (
        plan.worker.definition.evaluation,
        [w.name for w in plan.tools if not (w.watched or w.gap)],
    )
    return [
        warning(
            "check_cannot_see",
            f"The check {check.id} is skipped, never passed, if the worker changes anything by {', '.join(names)}.",
        )
        for check in (contract.checks if contract and names else ())
        if check.type == "write-boundary"
    ]
