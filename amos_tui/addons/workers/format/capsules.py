"""Skills, and the executable capsules of version 2."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from amos_tui.addons.workers.format.member import Closed, Count, Filled, Member, at_most, need
from amos_tui.addons.workers.format.screen import screened
from amos_tui.schema.values import Json

Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
Name = Annotated[Filled, at_most(128)]


def _date(text: str) -> str:
    datetime.fromisoformat(text)
    return text


class Proof(Member):
    version: Literal[1, 2]
    status: Literal["passed"]
    contract_matched: Literal[True]
    criteria_passed: Count
    criteria_total: Count
    verified_at: Annotated[str, AfterValidator(_date)]
    capability_kind: Annotated[Filled, at_most(64)]
    receipt_id: Name
    harness_id: Name
    sandbox_id: Name
    judge_id: Name
    judge_model: Name
    reusable_input_verified: Literal[True] | None = None
    artifact_digest: Digest | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        need(self.criteria_passed == self.criteria_total, "criteriaPassed must equal criteriaTotal")
        whole = self.version == 1 or (self.reusable_input_verified and self.artifact_digest)
        need(whole, "a version 2 proof needs reusableInputVerified and artifactDigest")
        return self


class Skill(Member):
    name: Filled
    trigger: str
    recipe: str
    verified: bool = False
    proof: Proof | None = None
    library_skill_id: Filled | None = None
    library_skill_version: Count | None = None
    executable: object = None

    @model_validator(mode="after")
    def _plain(self) -> Self:
        need(self.executable is None, "remove executable: code belongs in capabilityCapsules")
        paired = (self.library_skill_id is None) == (self.library_skill_version is None)
        need(paired, "give both librarySkillId and librarySkillVersion, or neither")
        return self


class Contract(Closed):
    input_schema: Annotated[Json, at_most(16_000)]
    output_schema: Annotated[Json, at_most(16_000)]


class NoPermissions(Closed):
    network: Literal[False]
    secrets: list[object] = Field(max_length=0)
    filesystem_writes: Literal[False]


class Code(Closed):
    version: Literal[1]
    kind: Literal["portable_python_v1"]
    language: Literal["python"]
    entrypoint: Literal["run"]
    policy: Literal["deterministic-transform-v1"]
    source: Annotated[Filled, at_most(12_000), AfterValidator(screened)]
    digest: Digest
    contract: Contract
    permissions: NoPermissions


class Capsule(Closed):
    version: Literal[1]
    name: Annotated[Filled, at_most(100)]
    proof: Proof
    artifact: Code

    @model_validator(mode="after")
    def _proven(self) -> Self:
        need(self.proof.version == 2, "its proof must be version 2")
        need(
            self.proof.artifact_digest == self.artifact.digest,
            "proof.artifactDigest must equal artifact.digest",
        )
        return self
