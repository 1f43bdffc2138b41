"""What a worker asks of its sources, and the checks that judge its runs."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from amos_tui.addons.workers.format.member import Closed, Filled, Member, Prose, at_most, need, need_unique
from amos_tui.schema.values import Json

Capability = Literal[
    "read", "list", "search", "cite", "sync", "watch", "write", "append", "create", "delete", "version"
]
SourceKind = Literal["file", "folder", "workspace", "klypix", "provider"]
Consent = Literal["not-required", "on-bind", "every-run", "every-action"]
Phase = Literal["bind", "pre-run", "post-run"]
MINIMUM_SCORE = "contract:minimum-score"  # the id of the check that `minimumScore` amounts to
WRITING = {"write", "append", "create", "delete"}


class Access(Closed):
    capabilities: list[Capability] = Field(min_length=1)
    boundaries: list[Filled] = Field(default=[])


class Accepts(Closed):
    extensions: list[Filled] = Field(default=[])
    media_types: list[Filled] = Field(default=[])
    provider_types: list[Filled] = Field(default=[])

    @property
    def file_types(self) -> list[str]:
        return [f".{ending.lstrip('.')}" for ending in self.extensions] + self.media_types


class Structure(Closed):
    required: list[Filled] = Field(default=[])
    optional: list[Filled] = Field(default=[])
    json_schema: Json | None = Field(default=None, alias="schema")


class Freshness(Closed):
    mode: Literal["snapshot", "on-run", "watch"]
    on_stale: Literal["fail", "warn"]
    max_age_seconds: Annotated[float, Field(gt=0)] | None = None


class Truth(Closed):
    authority: Literal["authoritative", "supporting", "reference", "example"]
    conflict_policy: Literal["fail", "ask", "prefer-authority", "prefer-newer"]
    citations: Literal["required", "preferred", "none"]
    priority: Annotated[float, Field(ge=0, le=100)] | None = None


class Approvals(Closed):
    read: Consent = "not-required"
    write: Consent | None = None
    destructive: Literal["forbidden", "every-action"] = "forbidden"


class Sharing(Closed):
    strategy: Literal["rebind", "exclude", "snapshot"]
    derived_knowledge: Literal["exclude", "approved-only", "include"] = "exclude"
    recipient_may_override: bool = False


class Requirement(Closed):
    id: str = Field(pattern=r"^[a-z][a-z0-9._-]{0,79}$")
    label: Filled
    description: Prose = ""
    required: bool
    role: Literal["knowledge", "brain", "working", "template", "inbox", "output"]
    kind: SourceKind
    access: Access
    accepts: Accepts = Field(default_factory=Accepts)
    structure: Structure = Field(default_factory=Structure)
    freshness: Freshness | None = None
    truth: Truth | None = None
    approval: Approvals = Field(default_factory=Approvals)
    sharing: Sharing | None = None

    @property
    def mode(self) -> str:
        return self.freshness.mode if self.freshness else ""

    @property
    def readable(self) -> bool:
        return not {"read", "search", "cite", "list"}.isdisjoint(self.access.capabilities)

    @property
    def must_be_cited(self) -> bool:
        return self.required and self.truth is not None and self.truth.citations == "required"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        can = set(self.access.capabilities)
        need_unique(self.access.capabilities, "capability")
        listed = any(kinds for _, kinds in self.accepts) or "accepts" not in self.model_fields_set
        need(listed, "list an extension, media type or provider type in accepts, or leave it out")
        need(self.role != "output" or can & WRITING, "an output needs write, append, create or delete access")
        need(not can & WRITING or self.approval.write, "add approval.write, since it asks to write")
        need(
            "delete" not in can or self.approval.destructive == "every-action",
            'set approval.destructive to "every-action", since it asks to delete',
        )
        cited = self.truth and self.truth.citations == "required"
        for capability, wanted in (
            ("sync", self.mode == "on-run"),
            ("watch", self.mode == "watch"),
            ("cite", cited),
        ):
            need(not wanted or capability in can, f'add "{capability}" to access.capabilities')
        return self


class Check(Member):
    id: Annotated[Filled, at_most(160)]
    name: Annotated[Filled, at_most(280)]
    type: Literal[
        "source-ready", "freshness", "citation", "write-boundary", "output-schema", "invariant", "custom"
    ]
    phase: Phase
    severity: Literal["error", "warning"]
    description: Annotated[str, at_most(4000)] = ""
    source_ids: list[str] = Field([], max_length=30)
    assertion: Annotated[str, at_most(10_000)] = ""
    config: Annotated[Json, at_most(32_000)] = Field(default={})

    def targets(self, sources: Iterable[Requirement]) -> list[str]:
        return self.source_ids or [source.id for source in sources if source.required]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        need(self.type not in ("invariant", "custom") or self.assertion.strip(), "add an assertion")
        has_schema = isinstance(self.config.get("schema"), dict)
        need(self.type != "output-schema" or has_schema, "add config.schema, an object")
        return self


class Evaluation(Member):
    version: Literal[1]
    failure_policy: Literal["block", "require-approval", "warn"]
    checks: list[Check] = Field(min_length=1, max_length=50)
    minimum_score: Annotated[float, Field(ge=0, le=1)] | None = None
