"""The files that a session changed last, for a list that is refreshed at every step."""

import asyncio

from amos_tui.store import file_changes
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.changes.comparing import FileDiff, diffs_of


class TouchedFiles:
    """Compares a file again only once the session has changed it again, so the cost stays flat."""

    def __init__(self, bench: Workbench, most: int) -> None:
        self._bench, self._most = bench, most
        self._known: dict[tuple[str, int], list[FileDiff]] = {}

    async def latest(self) -> tuple[list[FileDiff], bool]:
        """The files that differ, the last changed first, and whether there may be more."""
        bench, session = self._bench, self._bench.session
        paths = await session.store.read(file_changes.latest_paths, session.id, self._most + 1)
        known = {}
        for key in paths[: self._most]:
            if (diffs := self._known.get(key)) is None:
                history = await session.store.read(file_changes.of_path, session.id, key[0])
                diffs = await asyncio.to_thread(diffs_of, bench, history)
            known[key] = diffs
        self._known = known
        return [diff for diffs in known.values() for diff in diffs], len(paths) > self._most

    def forget(self) -> None:
        self._known = {}
