"""What a host program chooses for an agent."""

import math
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import get_args

from amos_tui.api.callbacks import Approve, Ask
from amos_tui.api.tools import Tool
from amos_tui.schema.errors import UsageError
from amos_tui.schema.launch import Launch
from amos_tui.schema.models import Api
from amos_tui.schema.ports import Mode
from amos_tui.workbench.features.presets import PRESETS

Folder = str | PathLike[str]


@dataclass(eq=False)
class Options:
    """The arguments of `Agent`. They hold for that agent alone, and none is saved as a setting."""

    workspace: Folder | None = None  # None: that of `session`, or else the current folder
    _: KW_ONLY
    home: Folder | None = None  # of the settings, keys and store; None: the user's
    added_folders: Sequence[Folder] = ()
    worktree: str | None = None  # the name of a git worktree to work in, made if need be
    session: str | None = None
    resume: bool = False  # the workspace's latest session, if it has one
    model: str | None = None
    connector: str | None = None
    base_url: str | None = None
    api: Api | None = None
    context_window: int | None = None
    preset: str | None = None
    instructions: str = ""  # added to the usual ones
    pins: Sequence[str] = ()
    tools: Sequence[Tool] = ()
    mode: Mode | None = None
    approve: Approve | None = None
    ask: Ask | None = None
    trust: bool = False
    max_steps: int | None = None
    max_seconds: float | None = None
    max_cost: float | None = None

    def launch(self) -> Launch:
        """These options as a launch. Raises UsageError for one that is wrong."""
        self._check()
        return Launch(
            workspace=_folder("." if self.workspace is None else self.workspace),
            home=None if self.home is None else Path(self.home).expanduser().resolve(),
            added_folders=tuple(map(_folder, self.added_folders)),
            embedded=True,
            own_agent=True,  # an external runtime would know nothing of the host's tools
            worktree=self.worktree,
            session=self.session,
            resume=self.resume,
            model=self.model,
            connector=self.connector,
            base_url=self.base_url,
            api=self.api,
            context_window=self.context_window,
            preset=self.preset,
            pins=tuple(self.pins),
            mode=self.mode,
            trust=self.trust,
            max_turns=self.max_steps,
            max_seconds=self.max_seconds,
            max_cost=self.max_cost,
        )

    def _check(self) -> None:
        choices: dict[str, Collection[object]] = {
            "mode": get_args(Mode),
            "api": get_args(Api),
            "preset": list(PRESETS),
            "trust": (True, False),
        }
        for name, allowed in choices.items():
            if (given := getattr(self, name)) is not None and given not in allowed:
                raise UsageError(f"There is no {name} {given!r}. Choose {', '.join(map(str, allowed))}.")
        numbers = {
            "context_window": int,
            "max_steps": int,
            "max_seconds": int | float,
            "max_cost": int | float,
        }
        for name, kind in numbers.items():
            given = getattr(self, name)
            if given is not None and not (isinstance(given, kind) and 0 < given < math.inf):
                raise UsageError(
                    f"{name} must be a {'whole ' * (kind is int)}number above zero, not {given!r}."
                )
        for name in ("pins", "added_folders", "tools"):
            if isinstance(given := getattr(self, name), str) or not isinstance(given, Collection):
                raise UsageError(f"{name} takes a list.")
        if not isinstance(self.model, str | None):
            raise UsageError(
                "model takes a model's id. For a model of your own, give its server as base_url."
            )
        if "" in (self.session, self.worktree):
            raise UsageError("The session's id, or the worktree's name, is empty.")
        if self.session and self.worktree:
            raise UsageError("A session works where it began, so give session or worktree, not both.")
        if self.api and not self.base_url:
            raise UsageError("api describes the endpoint of base_url, so give that too.")
        if self.connector and self.base_url:
            raise UsageError("Give connector or base_url, not both.")


def _folder(given: Folder) -> Path:
    if not (path := Path(given).expanduser().resolve()).is_dir():
        raise UsageError(f"{given} is not a folder.")
    return path
