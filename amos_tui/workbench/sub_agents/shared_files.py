"""Keeping sub-agents that run together from overwriting each other's work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from amos_tui.agent.spec import Hooks
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import ToolCall
from amos_tui.session.journal import Session
from amos_tui.tools.disk import MAX_FILE_BYTES, has_changed
from amos_tui.tools.tool import Action
from amos_tui.tools.workspace import Workspace


class SharedFiles(Hooks):
    """Refuses to replace or remove a file that another sub-agent has changed, until it has been read again.

    They also write in turns, so the check holds until the write is done.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.turn = asyncio.Lock()
        self._workspace = workspace
        self._changed_by_others: dict[str, set[Path]] = {}  # for each running sub-agent
        self._named: tuple[Path, ...] = ()  # by the write under way, whose receipt lists only the first few

    @asynccontextmanager
    async def around_run(self, session: Session) -> AsyncIterator[None]:
        self._changed_by_others[session.id] = set()
        try:
            yield
        finally:
            del self._changed_by_others[session.id]

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> str | None:
        if action.effect == "read":
            return None
        self._named = (*action.changes, *(Path(write.path) for write in action.writes))
        at_risk = [*action.replaces, *(Path(write.path) for write in action.writes if write.after is None)]
        for path in sorted(self._changed_by_others[session.id]):
            if any(map(path.is_relative_to, at_risk)) and path.is_file():
                view = session.state.seen_files.get(str(path))
                if not view or has_changed(str(path), view.digest, MAX_FILE_BYTES):
                    return (
                        f"Another sub-agent has changed {self._workspace.show(path)}, so nothing ran. "
                        "Read it first, and keep that work."
                    )
        return None

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        if finished.effect != "read" and finished.outcome.completion != "not_started":
            changed = {*self._named, *(self._workspace.root / name for name in finished.changed)}
            for other, paths in self._changed_by_others.items():
                if other != session.id:
                    paths.update(changed)
