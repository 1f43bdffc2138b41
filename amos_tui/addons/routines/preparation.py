"""Prepares a routine's start or resume. Every check that can refuse it runs before anything is recorded."""

from pathlib import Path

from amos_tui.addons.routines.catalogue import Catalogue
from amos_tui.addons.routines.definition import Task, walk
from amos_tui.addons.routines.model_tasks import NO_MODEL
from amos_tui.addons.routines.plan import Plan
from amos_tui.addons.routines.tool_steps import demo_submit
from amos_tui.agent.recovery import recover
from amos_tui.agent.spec import RunSpec
from amos_tui.config.connectors import NoConnectorError, NoModelError
from amos_tui.schema.errors import BlockedError
from amos_tui.schema.messages import Prompt
from amos_tui.schema.ports import Question
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features import delegation
from amos_tui.workbench.features.trust import Trust

RUN_IT = "Run it"


class Preparation:
    """Builds a routine's RunSpec, and gets permission to run its Python verifiers."""

    def __init__(self, bench: Workbench, catalogue: Catalogue, trust: Trust) -> None:
        self._bench, self._catalogue, self._trust = bench, catalogue, trust
        self._allowed_code: set[str] = set()

    async def spec_for(self, plan: Plan, callbacks: dict[str, str], left: list[Task]) -> RunSpec:
        """Check the routine's tools and callbacks, and build its RunSpec. `left` are the remaining steps."""
        bench = self._bench
        await recover(bench.session)  # first, so that the steps that are left are judged on settled receipts
        route = NO_MODEL if self._goes_without_a_model(left) else None
        await bench.prepare_run(RunRequest(prompt=Prompt(text=plan.routine.description), route=route))
        spec = bench.spec(RunRequest(route=route))  # without a prompt, as for any sub-run
        # No delegation: a task is a sub-run already, and a nested one's actions go unseen after a crash.
        spec.toolbox = spec.toolbox.without({delegation.NAME})
        plan.check_tools({*spec.toolbox.tools, demo_submit.name}, spec.toolbox.tools)
        for path, text in callbacks.items():
            await self._require_permission(Path(path), text)
        return spec

    def _goes_without_a_model(self, left: list[Task]) -> bool:
        try:
            self._bench.connectors.active()
        except (NoConnectorError, NoModelError):
            return not any(task.prompt for task in walk(left))
        return False

    async def _require_permission(self, path: Path, text: str) -> None:
        """Raise unless a verifier's Python file may run.

        No mode grants this: the code must be the user's own, or trusted, or shown to them and approved now.
        """
        bench, catalogue = self._bench, self._catalogue
        own = path.resolve().is_relative_to(catalogue.own_folder.resolve())
        known = catalogue.read(path) if own and path.exists() else self._trust.source_of(path)
        if bench.launch.trust or text == known or text in self._allowed_code:
            return
        question = Question(
            text=f"The routine's verifier is the Python file {path}. May it run?",
            detail=bench.session.clean_text(text),
            syntax="python",
            options=("No", RUN_IT),
            free_text=False,
            headless_hint="Pass --trust to allow it.",
        )
        if await bench.interaction.ask(question) != RUN_IT:
            raise BlockedError(f"The routine did not run, as {path.name} may not.")
        self._allowed_code.add(text)
