"""The few paths of a workspace that the sandbox must treat specially, kept up to date as undo follows it."""

import os
import stat
from pathlib import Path

from amos_tui.schema.changes import Coverage
from amos_tui.tools.protected import PROTECTED_NAMES, PROTECTED_SUFFIX
from amos_tui.undo.walking import Entries, Entry

_PROTECTED, _SUFFIX = frozenset(map(os.fsencode, PROTECTED_NAMES)), os.fsencode(PROTECTED_SUFFIX)


class Landmarks:
    """What is beyond undo's limits, what runs later by itself, and the sockets."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._kinds: dict[bytes, str] = {}

    def note_all(self, folder: bytes, entries: Entries, *, ours: bool) -> None:
        for name, entry in entries.items():
            self.note(folder, name, entry, ours=ours)

    def note(self, folder: bytes, name: bytes, entry: Entry, *, ours: bool) -> None:
        """Note an entry. `ours`: a step has just made it, so the next step may as well make it again."""
        if (lower := name.lower()) in _PROTECTED or lower.endswith(_SUFFIX):
            self._kinds[folder + name] = "protected"
        elif entry.gap:
            made = entry.gap == "precious" and (ours or self._kinds.get(folder + name) == "rebuildable")
            self._kinds[folder + name] = "rebuildable" if made else entry.gap
        elif stat.S_ISSOCK(entry.mode) and not ours:
            self._kinds[folder + name] = "socket"

    def drop(self, path: bytes) -> None:
        self._kinds.pop(path, None)

    def clear(self) -> None:
        self._kinds.clear()

    def coverage(self) -> Coverage:
        def those(kind: str) -> tuple[Path, ...]:
            return tuple(self._root / os.fsdecode(path) for path, its in self._kinds.items() if its == kind)

        return Coverage(
            precious=those("precious"),
            rebuildable=those("rebuildable"),
            protected=those("protected"),
            sockets=those("socket"),
        )
