"""The folder in which undo's temporary copies live while the session is open.

It is removed when the session closes. After a crash it stays, with a note of the steps that were running.
"""

import fcntl
import os
import shutil
import tempfile
import time
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

from msgspec import DecodeError, json

from amos_tui.config.temporary import is_private, make_private, own_folder
from amos_tui.schema.changes import Guard, Step

KEPT_SECONDS = 30 * 86400  # for a session that crashed in mid-step, and was never opened again
_Paths = list[bytes]
_Noted = dict[str, tuple[int, tuple[_Paths, _Paths] | None]]


class UndoFolder:
    """One session's folder. It is under /var/tmp, which unlike /tmp is on disk, unless TMPDIR is set."""

    def __init__(self, store_file: Path, session: str) -> None:
        shared = os.environ.get("TMPDIR") or (
            "/var/tmp" if os.access("/var/tmp", os.W_OK) else tempfile.gettempdir()
        )
        self._own = own_folder(Path(shared))
        self.path = self._own / "undo" / sha256(os.fsencode(f"{store_file} {session}")).hexdigest()[:24]
        self.baseline, self._running = self.path / "baseline.db", self.path / "running"
        self._held = ExitStack()

    def create(self) -> None:
        """Make it afresh, and remove what other sessions have left that is of no more use."""
        make_private(self._own)
        self.remove()
        self.path.mkdir(parents=True)
        _lock(self.path, self._held)
        for other in self.path.parent.iterdir():
            with suppress(OSError), ExitStack() as held:  # it is in use
                idle = time.time() - other.stat().st_mtime
                if idle > (KEPT_SECONDS if (other / "running").exists() else 60):
                    _lock(other, held)
                    shutil.rmtree(other)

    def remove(self) -> None:
        if is_private(self._own):
            shutil.rmtree(self.path, ignore_errors=True)
        self._held.close()

    def note_running(self, steps: list[Step]) -> None:
        if not steps:
            self._running.unlink(missing_ok=True)
            return
        noted: _Noted = {
            step.call: (step.seq, _as_bytes(step.guard) if step.guard else None) for step in steps
        }
        (partial := self.path / "next").write_bytes(json.encode(noted))
        partial.replace(self._running)

    def still_running(self) -> None:
        with suppress(OSError):
            os.utime(self._running)

    def left_running(self) -> tuple[list[Step], int]:
        """The steps that a crash cut off, and when they were last known to be running, in ns."""
        if not is_private(self._own):
            return [], 0
        try:
            noted, until = (
                json.decode(self._running.read_bytes(), type=_Noted),
                self._running.stat().st_mtime_ns,
            )
        except (OSError, DecodeError):
            return [], 0
        return [
            Step(call=call, seq=seq, guard=guard and _as_guard(*guard))
            for call, (seq, guard) in noted.items()
        ], until


def _lock(folder: Path, held: ExitStack) -> None:
    held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _as_bytes(guard: Guard) -> tuple[_Paths, _Paths]:
    return [*map(os.fsencode, guard.read_only)], [*map(os.fsencode, guard.absent)]


def _as_guard(read_only: _Paths, absent: _Paths) -> Guard:
    return Guard(
        read_only=tuple(Path(os.fsdecode(path)) for path in read_only),
        absent=tuple(Path(os.fsdecode(path)) for path in absent),
    )
