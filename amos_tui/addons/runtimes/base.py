"""The base class of every runtime, and the runtime for AMOS's own agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from amos_tui.agent.spec import RunResult
from amos_tui.config.sections.runtimes import OWN
from amos_tui.harness.driver import Capability, Support, lacks
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Prompt
from amos_tui.schema.values import Json, Value

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench


class Request(Value):
    """A prompt, with the model, effort and result schema that it asks for."""

    prompt: Prompt
    model: str | None = None
    effort: str | None = None
    schema: Json | None = None


class Runtime(ABC):
    """Something that runs the agent loop: AMOS's own agent, or an external harness."""

    name: str
    summary: str
    capabilities: Mapping[Capability, Support]

    def __init__(self, bench: "Workbench") -> None:
        self.bench = bench

    def support(self, capability: Capability) -> Support:
        return self.capabilities.get(capability, "unsupported")

    def require(self, capability: Capability, advice: str = "/runtime inspect shows what it can do.") -> None:
        if self.support(capability) == "unsupported":
            raise UsageError(f"{lacks(self.name, capability)} {advice}")

    async def run(self, request: Request) -> RunResult:
        """Run one turn and record it in the session. It raises only if the prompt was not accepted."""
        await self.bench.safeguard()
        if request.model or request.effort:
            self.require("model_per_run")
        if any(attachment.image for attachment in request.prompt.attachments):
            self.require("images")
        if self.bench.permissions.mode == "plan":
            self.require("plan_mode", "Leave plan mode, or choose another with /runtime.")
        return await self._run(request)

    @abstractmethod
    async def _run(self, request: Request) -> RunResult: ...


class OwnAgent(Runtime):
    """The runtime that runs AMOS's own agent loop."""

    name = OWN
    summary = "AMOS's own agent"

    def __init__(self, bench: "Workbench") -> None:
        super().__init__(bench)
        native: tuple[Capability, ...] = ("approvals", "plan_mode", "restore", "images", "steering")
        self.capabilities = {"schema": "emulated", **dict.fromkeys(native, "native")}

    async def _run(self, request: Request) -> RunResult:
        return await self.bench.runs.run_agent(request.prompt, request.schema)
