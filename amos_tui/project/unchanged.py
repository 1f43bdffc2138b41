"""Reading a file again only when it has changed, since hundreds are looked at before each prompt."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from amos_tui.config.looks import look_at

T = TypeVar("T")


class WhileUnchanged(Generic[T]):
    """Keeps what was made of each file."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[tuple[int, ...], T]] = {}

    def get(self, path: str, read: Callable[[Path], T]) -> T | None:
        """`read(path)`, or what that gave before, or None if there is no such file. An error is not kept."""
        if not (stamp := look_at(path)):
            return read(Path(path)) if os.path.lexists(path) else None  # which says what is wrong with it
        if (kept := self._kept.get(path)) is None or kept[0] != stamp:
            kept = self._kept[path] = stamp, read(Path(path))
        return kept[1]
