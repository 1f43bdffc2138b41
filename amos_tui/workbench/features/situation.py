"""Telling the model how things stand: the mode, whether anyone can answer, and the state of git."""

import asyncio

from amos_tui.agent.spec import RunSpec
from amos_tui.schema.ports import Mode
from amos_tui.tools.repository import git_state, head_version
from amos_tui.workbench.feature import Feature, RunRequest

PLAN_MODE = "Plan mode is on: you can only read. Investigate, then answer with a numbered plan."
_MODES: dict[Mode, str] = {
    "plan": PLAN_MODE,
    "ask": "Mode: ask. Reading is free; an edit or a command needs the user's approval.",
    "edit": "Mode: edit. Reading and editing are free; a command that does more needs the user's approval.",
    "auto": "Mode: auto. Your calls run without approval.",
}
_CONFINED = (
    "Mode: edit. Edits and commands run freely. Commands are in a sandbox: they can write the workspace and /tmp, "
    "and have no network."
)
_PRESENT = "The user is here, and can answer a question."
_ABSENT = "Nobody can answer or approve during this run, so decide for yourself and finish."


class Situation(Feature):
    """Gives each run its lines on the mode, the user's presence and git.

    Git is asked in the background, and again only after HEAD has moved, so no prompt waits for it.
    """

    _git = ""

    async def session_opened(self) -> None:
        self._check_git()
        if self.bench.permissions.mode == "edit":
            self.bench.confiner.begin_trial(self.bench.workspace)

    async def before_run(self, request: RunRequest) -> None:
        if self.bench.permissions.mode == "edit":
            await self.bench.confiner.works(self.bench.workspace)
        if head_version(self.bench.workspace.root) != self._head:
            self._check_git()
        self._git = await asyncio.shield(self._checking)

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        def lines() -> dict[str, str]:
            user = _PRESENT if self.bench.launch.interactive else _ABSENT
            git = self._git or self.bench.session.state.situation.get("git", "")
            confined = spec.permissions.mode == "edit" and self.bench.confiner.problem == ""
            mode = _CONFINED if confined else _MODES[spec.permissions.mode]
            return ({"git": git} if git else {}) | {"mode": mode, "user": user}

        spec.situation = lines

    def _check_git(self) -> None:
        root = self.bench.workspace.root
        self._head = head_version(root)
        self._checking = asyncio.ensure_future(asyncio.to_thread(git_state, root))
