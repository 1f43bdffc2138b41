"""Skills, and the executable capsules of version 2."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from amos_tui.addons.workers.format.member import Closed, Count, Filled, Member, at_most, need
from amos_tui.schema.values import Json

Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
Name = Annotated[Filled, at_most(128)]
IMPORTS = (
    "calendar collections copy csv dataclasses datetime decimal enum fractions functools itertools json math "
    "operator re statistics string typing unicodedata"
)
# The format's filter. It is no sandbox, and nothing relies on it for safety.
_FORBIDDEN = {
    "no_network": r"\b(requests|urllib|httpx|aiohttp|socket|ftplib|smtplib|telnetlib)\b|https?://",
    "no_process": r"\b(subprocess|os\.system|os\.popen)\b|\b(pty|commands)\.",
    "no_dunder_escape": r"\b__\w+__\b",
    "no_dynamic_code": r"\b(eval|exec|compile|__import__|globals|locals|vars|breakpoint|[gs]etattr|delattr"
    r"|attrgetter|methodcaller)\s*\(",
    "no_secrets": r"\b(os\.environ|getenv|password|secret|api[_-]?key|access[_-]?token)\b",
    "no_runtime_introspection": r"\b(_?sys|bltns|builtins|importlib|pkgutil|inspect|(gi|cr|ag|tb)_frame"
    r"|f_globals|f_locals)\b",
    "no_filesystem": r"\b(pathlib|shutil|tempfile)\b|\b(open|(write|read)_(text|bytes)|listdir|scandir|l?stat"
    r"|walk|chdir|mkdir|makedirs|rename|replace|unlink|remove|rmdir|rmtree|chmod|chown|(sym)?link|truncate)\s*\(",
}
_IMPORT = re.compile(r"(?m)(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import\b|import[ \t]+([^#;\n]+))")


def _screened(source: str) -> str:
    for rule, pattern in _FORBIDDEN.items():
        if found := re.search(pattern, source, re.IGNORECASE):
            raise ValueError(f"remove {found[0]!r}, which breaks the rule {rule}")
    for package, listed in _IMPORT.findall(source):
        for name in re.findall(r"(?:^|,)\s*(\.|\w+)", package or listed):
            need(
                name in IMPORTS.split(),
                f"remove the import of {name}, which breaks the rule imports_allowlist",
            )
    need(re.search(r"\bdef\s+run\s*\(\s*payload\s*\)\s*:", source), "define `def run(payload):`, unannotated")
    need(len(re.findall(r"\bpayload\b", source)) >= 2, "the code must use its payload")
    return source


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
    source: Annotated[Filled, at_most(12_000), AfterValidator(_screened)]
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
