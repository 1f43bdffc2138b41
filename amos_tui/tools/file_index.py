"""Fuzzy search over the paths of a workspace, fast enough to run on every keystroke."""

import threading
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import LCSseq

from amos_tui.tools.listing import is_folder, walk

MAX_FILES = 500_000
CANDIDATES = 300  # of each kind of match; only these are ranked in Python


def list_files(root: Path, stop: threading.Event) -> Iterator[str]:
    """Relative paths, without what `.gitignore` leaves out. Folders end in a slash."""
    start = len(str(root).rstrip("/")) + 1
    for entry in islice(walk(root, root), MAX_FILES):
        if stop.is_set():
            return
        if entry.name.isprintable():
            yield entry.path[start:] + "/" * is_folder(entry)


class FileIndex:
    """A list of paths, prepared for case-insensitive fuzzy search."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = sorted(paths, key=len)  # so that the first matches are the likeliest
        self._lowered = [path.lower() for path in self._paths]
        self._lines = "".join(f"/{path}\n" for path in self._lowered)

    def __len__(self) -> int:
        return len(self._paths)

    def search(self, query: str, limit: int) -> list[str]:
        """Paths that hold the query's characters in order, best first."""
        query = query.lower().removeprefix("./")
        found = {*self._holding(f"/{query}"), *self._holding(query)}
        if len(found) < limit:
            scattered = process.extract(
                query, self._lowered, scorer=LCSseq.similarity, score_cutoff=len(query), limit=CANDIDATES
            )
            found.update(index for _, _, index in scattered)
        best = sorted(found, key=lambda index: (_rank(query, self._lowered[index]), index))
        return [self._paths[index] for index in best[:limit]]

    def _holding(self, text: str) -> Iterator[int]:
        lines, index, at = self._lines, 0, 0
        for _ in range(CANDIDATES):
            if not 0 <= (hit := lines.find(text, at)) < len(lines):
                return
            index += lines.count("\n", at, hit)
            yield index
            index, at = index + 1, lines.index("\n", hit) + 1


def positions(query: str, path: str) -> list[int]:
    """Where the characters of a lower-case query lie in a path: together if they can, and near its end."""
    path = path.lower()
    if (start := path.rfind(query)) >= 0:
        return list(range(start, start + len(query)))
    found = [len(path)]
    for character in reversed(query):
        found.append(path.rfind(character, 0, max(found[-1], 0)))
    return found[:0:-1]


def _rank(query: str, path: str) -> tuple[bool, bool, bool, int]:
    name_at = path.rstrip("/").rfind("/") + 1
    places = positions(query, path) or [0]
    gaps = places[-1] - places[0] + 1 - len(query)
    return query not in path, not path.startswith(query, name_at), places[0] < name_at, gaps
