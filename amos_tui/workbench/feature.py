"""How a feature joins the workbench: a subclass in any module of `features/`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.schema.messages import Prompt
from amos_tui.tools.tool import Tool

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench


class Feature:
    """Every feature is imported at each launch, so leave slow imports until they are needed."""

    ORDER: ClassVar[int] = 50  # lower goes first, so a higher one has the last word on tools and the spec

    def __init__(self, bench: "Workbench") -> None:
        self.bench = bench

    async def first_session(self) -> str | None:
        """The id of a session to open instead of a new one."""

    async def workspace_found(self, root: Path) -> None:
        """Once, with the store open and no session yet: the last moment to change the settings that open one."""

    async def start(self) -> None:
        """Once, with the first session open. It must not wait for a person or the network."""

    async def session_opened(self) -> None:
        """After `start`, and whenever `bench.session` is replaced."""

    async def session_closing(self) -> None:
        """Before `bench.session` is replaced, while it can still be written."""

    def tools(self) -> Iterable[Tool]:
        return ()

    async def before_run(self, prompt: Prompt) -> None:
        """The place for I/O that a run needs. Raising an AmosError refuses the prompt."""

    async def after_turn(self, result: RunResult) -> None:
        """After a run of ours that the user's prompt began. It may ask the user, and queue the next prompt."""

    def check_spec(self) -> None:
        """Raise if no run of ours could start now, before any model is looked up."""

    def shape(self, spec: RunSpec, prompt: Prompt | None) -> None:
        """Adjust a fresh spec. The bars call this too, so it must be quick and change nothing else."""

    async def close(self) -> None: ...
