"""One writer for each session. The system frees the lock when its process dies."""

from pathlib import Path
from typing import TYPE_CHECKING

from amos_tui.schema.errors import StoreError
from amos_tui.store.database import IN_MEMORY

if TYPE_CHECKING:
    from filelock import FileLock


class WriterLock:
    """A file lock that lets one workbench at a time write a session."""

    def __init__(self, store_file: Path, session: str) -> None:
        self._path = store_file.parent / "locks" / f"{session}.lock"
        self._needed = store_file != IN_MEMORY
        self._lock: FileLock | None = None

    def acquire(self) -> bool:
        """Take the lock.

        False if another process, or another workbench in this one, holds it. Safe to repeat.
        """
        if self._lock is None and self._needed:
            from filelock import FileLock, Timeout  # slow, and a reader never needs it

            lock = FileLock(self._path, thread_local=False, mode=0o600)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return False
            except OSError as error:
                raise StoreError(f"Cannot lock {self._path}: {error.strerror}.") from error
            self._lock = lock
        return True

    def is_held_elsewhere(self) -> bool:
        """Whether another writer has the lock just now. Don't call it on a lock that is held."""
        if not self._path.exists():
            return False
        try:
            return not self.acquire()
        finally:
            self.release()

    def release(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None
