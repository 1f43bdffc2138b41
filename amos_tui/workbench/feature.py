"""The base class of a workbench's features. `amos_tui.wiring` lists them, and gives each what it needs."""

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Route
from amos_tui.schema.values import Json, Value
from amos_tui.tools.tool import Tool

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

Runner = Callable[[Prompt], Awaitable[RunResult]]  # raises only if the prompt was not taken


class RunRequest(Value):
    """What a run is asked to do, from which the features make its `RunSpec`."""

    prompt: Prompt | None = None  # None for a sub-run, and for the bars
    route: Route | None = None  # taken whatever the rules and the usual model are
    schema: Json | None = None  # for its answer, instead of the launch's


class ExternalAgent(Value):
    """Another agent that runs the loop, as the rest of AMOS needs to know it."""

    name: str
    model: str | None
    context: str  # how full it says that its window is, in words
    missing: Callable[[], str | None]  # what must still be installed for it


class Feature:
    """One capability of an open session. Each hook is called on every feature, in the order of the wiring.

    Every feature is imported at each launch, so leave slow imports until they are needed.
    """

    def __init__(self, bench: "Workbench") -> None:
        self.bench = bench

    async def first_session(self) -> str | None:
        """The id of a session to open at launch, instead of a new one."""

    async def workspace_found(self, root: Path) -> None:
        """Called once, before any session is open: the last moment to change the settings that open one."""

    async def start(self) -> None:
        """Called once, with the first session open. It must not wait for a person or the network."""

    async def session_opened(self) -> None:
        """Called after `start`, and whenever `bench.session` is replaced."""

    async def session_closing(self) -> None:
        """Called before `bench.session` is replaced, while it can still be written."""

    def tools(self) -> Iterable[Tool]:
        """The tools that it offers. A later feature's tool replaces an earlier one of the same name."""
        return ()

    def hidden_commands(self) -> Iterable[str]:
        """Its commands that stay out of sight until they are typed, since it is not set up."""
        return ()

    def runner(self) -> Runner | None:
        """What takes the user's prompts now, in place of our loop. The last feature to offer one wins."""

    def external_agent(self) -> ExternalAgent | None:
        """The agent that builds the requests now, if AMOS does not."""

    async def safeguard(self) -> None:
        """Check what must hold before any kind of run, ours or not. Raising an AmosError refuses the run."""

    async def before_run(self, request: RunRequest) -> None:
        """Do the I/O that a run of our own loop needs. Raising an AmosError refuses the prompt."""

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        """Adjust a fresh spec. The bars call this too, so it must be quick and change nothing else."""

    async def after_turn(self, result: RunResult) -> None:
        """Called after our loop has answered a prompt. It may ask the user, and queue the next prompt."""

    async def close(self) -> None:
        """Release what it holds. The features close in reverse order, while the session is still open."""
