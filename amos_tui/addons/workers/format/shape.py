"""The members of a file, with the rules that decide whether it opens."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from amos_tui.addons.workers.format.capsules import Capsule, Skill
from amos_tui.addons.workers.format.contracts import Evaluation, Requirement
from amos_tui.addons.workers.format.member import (
    Amount,
    Count,
    Filled,
    Loose,
    Member,
    Prose,
    Words,
    need,
    need_unique,
    or_else,
)

V1 = "https://agentmug.com/schemas/agent.v1.json"
V2 = "https://agentmug.com/schemas/agent.v2.json"
SCHEMAS = (V1, V2, "https://agentlit.dahshanlabs.com/schemas/agent.v1.json")
DEFAULT_MODEL = "claude-sonnet-4-6"
RUN_CAPSULE = "capability.execute"


class ToolReference(Member):
    kind: Literal["builtin", "mcp", "webhook", "nango"]
    name: Filled
    description: Prose = ""
    server: Prose = ""
    tool_name: Prose = ""
    url: Prose = ""
    method: Prose = ""
    provider: Prose = ""
    endpoint: Prose = ""
    base_url_override: Prose = ""
    input_schema: Loose = Field(default={})
    scopes: Words = Field(default=[])
    requires_user_auth: Annotated[bool, or_else(bool, False)] = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        need(self.kind != "mcp" or self.server, "add server, an npm package or a URL")
        if self.kind == "nango":
            need(self.provider, "add provider")
            need(self.endpoint[:1] == "/" != self.endpoint[1:2], "start endpoint with exactly one /")
            need(
                (self.base_url_override or "https://").startswith("https://"), "baseUrlOverride must be HTTPS"
            )
        return self


def _spelt_out(tool: object) -> object:
    return {"kind": "builtin", "name": tool} if isinstance(tool, str) else tool


class ModelPolicy(Member):
    mode: Literal["host_choice", "preferred", "pinned"]
    preferred_models: list[Filled] = Field(default=[])
    required_capabilities: list[Literal["tool_use", "vision", "long_context", "reasoning"]] = Field(
        default=[]
    )
    minimum_context_tokens: Count = 1
    allow_local: bool = True


class Alternative(Member):
    label: str
    detail: str


class Caveat(Member):
    requested: str
    doing: str
    why: str
    options: list[Alternative] = Field(default=[])


class Blueprint(Member):
    primary_model: str
    system_prompt: str
    tools: list[Annotated[ToolReference, BeforeValidator(_spelt_out)]]
    max_tokens: Amount = 0
    extended_thinking_budget: Amount = 0
    model_policy: ModelPolicy | None = None
    guardrails: Loose = Field(default={})
    skills: list[Skill] = Field(default=[])
    caveats: list[Caveat] = Field(default=[])
    architecture: Prose = ""
    outcome_contract: dict[str, object] = Field(default={})
    capability_plan: dict[str, object] = Field(default={})

    @property
    def gate(self) -> str:
        given = self.guardrails.get("sideEffectGate")
        return str(given) if given in ("confirm", "refuse") else "off"


class Inputs(Member):
    accepts: list[Literal["text", "audio", "image"]] = Field(min_length=1)
    placeholder: Prose = ""


class Outputs(Member):
    shape: Literal["text", "json", "void"]
    description: Prose = ""
    json_schema: Loose = Field({}, alias="schema")


class Execution(Member):
    target: Literal["cloud", "browser", "desktop", "self_hosted", "hybrid"]
    cloud_runnable: bool
    requires_user_presence: bool = False
    reason: str = ""


class Option(Member):
    value: str
    label: str


class Artifact(Member):
    kind: Literal["document", "table", "image"]
    accepts: list[Filled] = Field(min_length=1)
    structure: list[str] = Field(default=[])


class Parameter(Member):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    label: Filled
    required: bool
    type: Literal["string", "text", "number", "boolean", "email", "url", "select", "file"]
    options: list[Option] = Field(default=[])
    artifact: Artifact | None = None
    default: object = None
    description: Prose = ""
    placeholder: Prose = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        need(self.type != "select" or self.options, "a select needs options")
        need(self.type != "file" or self.artifact, "a file needs an artifact")
        need(self.type != "file" or self.default is None, "a file cannot have a default")
        need(not isinstance(self.default, dict | list), "default must be a string, number or boolean")
        return self


class Trigger(Member):
    type: Filled
    cron: str | None = None
    path: str | None = None
    prompt: Prose = ""
    timezone: Prose = ""
    label: Prose = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        need(self.type != "schedule" or self.cron is not None, "a schedule needs cron")
        need(self.type != "webhook" or self.path is not None, "a webhook needs path")
        return self


class Identity(Member):
    channel: str


class Reading(Member):
    provider: str
    resource: str


class Delivery(Member):
    channel: str
    via: str
    to: Prose = ""


class Connectivity(Member):
    identities: list[Identity] = Field(default=[])
    reads: list[Reading] = Field(default=[])
    delivers: list[Delivery] = Field(default=[])


class Page(Member):
    title: Filled
    content: str
    summary: Prose = ""
    links: Words = Field(default=[])


class Fact(Member):
    key: Filled
    value: str
    importance: Amount = 50


class Definition(Member):
    format: str = Field(alias="$schema")
    id: Filled
    name: Filled
    description: Filled
    version: Filled | None = None  # required by the format, and missing from an example of its own
    exported_at: Filled | None = None
    blueprint: Blueprint
    inputs: Inputs
    outputs: Outputs | None = None
    emoji: str = ""
    execution: Execution | None = None
    parameters: list[Parameter] = Field(default=[])
    sources: list[Requirement] = Field([], max_length=30)
    evaluation: Evaluation | None = None
    triggers: list[Trigger] = Field(default=[])
    connectivity: Connectivity = Field(default_factory=Connectivity)
    brain: list[Page] = Field(default=[])
    memory: list[Fact] = Field(default=[])
    capability_capsules: list[Capsule] = Field([], min_length=1, max_length=60)

    @property
    def output_schema(self) -> dict[str, object] | None:
        """None unless the output is meant to be JSON."""
        for check in self.evaluation.checks if self.evaluation else ():
            if check.type == "output-schema":
                return dict(check.config["schema"])
        return self.outputs.json_schema if self.outputs and self.outputs.shape == "json" else None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        checks = self.evaluation.checks if self.evaluation else []
        need_unique((parameter.name.lower() for parameter in self.parameters), "name in parameters")
        need_unique((source.id for source in self.sources), "id in sources")
        need_unique((check.id for check in checks), "id in evaluation.checks")
        for check in checks:
            unknown = set(check.source_ids) - {source.id for source in self.sources}
            need(not unknown, f"the check {check.id} has sourceIds that sources lacks: {', '.join(unknown)}")
        capsules = self.capability_capsules
        need(bool(capsules) == (self.format == V2), f"capabilityCapsules and the $schema {V2} go together")
        need_unique((capsule.name.strip() for capsule in capsules), "name in capabilityCapsules")
        tools = [tool.name for tool in self.blueprint.tools]
        need(not capsules or RUN_CAPSULE in tools, f"add {RUN_CAPSULE} to blueprint.tools")
        skills = {skill.name.strip(): skill for skill in self.blueprint.skills if skill.verified}
        for capsule in capsules:
            skill = skills.get(capsule.name.strip())
            need(skill, f"the capsule {capsule.name} needs a verified skill of that name in blueprint.skills")
            proof = (skill and skill.proof) or capsule.proof
            same = proof.version == 2 and proof.artifact_digest == capsule.artifact.digest
            need(same, f"the proof of the skill {capsule.name} must be version 2, with its capsule's digest")
        return self
