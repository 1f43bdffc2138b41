"""The loop policy: guards for every run, and the user's completion check."""

import asyncio
from pathlib import Path

from amos_tui.agent.checks import Callback
from amos_tui.agent.loop_policy import LoopPolicy
from amos_tui.agent.spec import RunSpec
from amos_tui.config.sections.limits import LoopSettings
from amos_tui.schema.errors import ConfigError
from amos_tui.tools.user_code import load_module
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature, RunRequest
from amos_tui.workbench.features.trust import Trust

CALLBACKS = ("is_complete", "progress")


class Loop(Feature):
    """Loads the user's callbacks, and gives each run a `LoopPolicy`."""

    _loaded: tuple[Callback | None, ...] = (None, None)

    def __init__(self, bench: Workbench, trust: Trust) -> None:
        super().__init__(bench)
        self._trust = trust

    @property
    def settings(self) -> LoopSettings:
        return self.bench.settings.get(LoopSettings)

    @property
    def has_check(self) -> bool | None:
        """Whether a completion check is set.

        None while that depends on a file of callbacks that no run has loaded yet.
        """
        if self.settings.check:
            return True
        if self.settings.callbacks:
            return bool(self._loaded[0]) if any(self._loaded) else None
        return False

    async def before_run(self, request: RunRequest) -> None:
        self._loaded = (None, None)
        if name := self.settings.callbacks:
            trust = self._trust
            # The user's own setting never points into the workspace, or any folder could supply the code.
            project = None if self.bench.settings.own("loop.callbacks") == name else trust.approved
            path = (
                (project.root if project else self.bench.folders.config) / Path(name).expanduser()
            ).resolve()
            module = await asyncio.to_thread(load_module, path, trust.source_of(path))
            found = tuple(getattr(module, callback, None) for callback in CALLBACKS)
            if not any(found) or not all(map(callable, filter(None, found))):
                raise ConfigError(f"{path} must define a function is_complete(run) or progress(run).")
            self._loaded = found

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        is_complete, progress = self._loaded
        spec.hooks.append(LoopPolicy(spec, self.settings, is_complete, progress))
