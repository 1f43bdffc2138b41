"""Telling that nothing which a reading of files looked at has changed, far quicker than reading them again."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_TICK_NS = 20_000_000
Stamp = tuple[int, ...] | None
_noting: ContextVar[dict[str, Stamp] | None] = ContextVar("noting", default=None)


class Looks:
    """The files and folders that one reading looked at, each as it was just before."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp] | None = None
        self._given: object = None

    @contextmanager
    def noting(self, given: object = None) -> Iterator[None]:
        """Note what the block looks at, in its threads too. `given` is whatever else its result depends on."""
        self._stamps, stamps = None, dict[str, Stamp]()
        began, token = time.time_ns(), _noting.set(stamps)
        try:
            yield
        finally:
            _noting.reset(token)
        if not any(stamp and _is_too_fresh(stamp[0], began) for stamp in stamps.values()):
            self._stamps, self._given = stamps, given

    def unchanged(self, given: object = None) -> bool:
        stamps = self._stamps
        return (
            stamps is not None
            and given == self._given
            and list(map(stamp_of, stamps)) == list(stamps.values())
        )


def stamp_of(path: str) -> Stamp:
    """A value that differs once the file, or the list of a folder's names, does. Links are followed."""
    try:
        about = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except (OSError, ValueError):
        return None
    return about.st_ctime_ns, about.st_dev, about.st_ino, about.st_size


def _is_too_fresh(changed: int, now: int) -> bool:
    """Whether a further change could get the same time, since a file system's clock moves in steps."""
    return now - changed < (_TICK_NS if changed % 10**9 else 2 * 10**9)


def look_at(path: Path | str) -> Stamp:
    """Note that the reading under way, if there is one, depends on this path."""
    stamp = stamp_of(name := os.fspath(path))
    if (stamps := _noting.get()) is not None:
        stamps.setdefault(name, stamp)
    return stamp


def is_there(path: Path) -> bool:
    """Whether a folder has this name. It is the folder that is noted, since most names that are tried are absent."""
    if _noting.get() is not None:
        look_at(path.parent)
    return os.path.lexists(path)
