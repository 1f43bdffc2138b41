"""What a worker's run needs of the program around it."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct, field

from amos_tui.addons.workers.sources.source import Chunk, Source
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.config.connectors import ConnectorBook
from amos_tui.config.sections.permissions import PermissionRules, ToolSettings
from amos_tui.config.settings import Settings
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Route, Target
from amos_tui.schema.ports import Interaction, Question
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.tools.tool import Tool
from amos_tui.tools.workspace import Workspace

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer


class WorkerResult(RunResult):
    """A run's result with its receipt, and the worker's question if it paused."""

    receipt: Json
    question: Question | None = None

    @property
    def run_id(self) -> str:
        return str(self.receipt["runId"])


class Listener(Struct, kw_only=True):
    """Callbacks by which the host program follows a run."""

    on_spec: Callable[[RunSpec], None] = lambda spec: None
    on_tool: Callable[[ToolFinished, Json | None], None] = lambda finished, action: None
    on_end: Callable[[WorkerResult], None] = lambda result: None  # also for a run that is cancelled


class Retriever(Protocol):
    async def retrieve(self, query: str, limit: int) -> Sequence[Chunk]:
        """Find chunks for any worker, beside the sources that it declares. They can be cited too."""


class ReceiptStore(Protocol):
    async def save(self, receipt: Json) -> None:
        """Store a receipt. It is called at each pause and at the end.

        A failure is noted in the receipt, and nothing is repeated.
        """


class Host(Struct, kw_only=True):
    """The session, settings and services that the workbench or another program gives a worker's run."""

    session: Session
    workspace: Workspace
    interaction: Interaction
    settings: Settings
    connectors: ConnectorBook
    base: Callable[[Prompt, Route], Awaitable[RunSpec]]  # the user's caps and mode, with no grant
    own_tools: Callable[[], Awaitable[Mapping[str, Tool]]] | None = None  # those that a name can be mapped to
    provided: Mapping[str, Tool] = field(default_factory=dict)  # by their names in the file
    sources: Mapping[str, Source] = field(default_factory=dict)
    target: Target | None = None  # a model that the host program brings
    retriever: Retriever | None = None
    receipts: ReceiptStore | None = None
    tracer: "Tracer | None" = None
    max_steps: int | None = None
    starts_servers: bool = False  # the user has allowed the MCP servers that a file names
    trusted_digests: Collection[str] = ()  # of capsules, beside those in the store
    listener: Listener = field(default_factory=Listener)
    depth: int = 0  # how many workers stand between it and the user

    @property
    def switched_off(self) -> set[str]:
        """The tools that the user has blocked or disabled."""
        rules = self.settings.get(PermissionRules).blocklist + self.settings.get(ToolSettings).disabled
        return {rule.removeprefix("tool:") for rule in rules}

    def path(self, given: str) -> Path:
        return self.workspace.resolve(given)
