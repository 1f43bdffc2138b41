"""When a running command was surely not writing, so that undo can tell the user's edits from its own.

It counts as idle between two looks at /proc if it has the same processes, and they have written nothing but
its output. Without /proc it never does.
"""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

FIRST_SECONDS, LAST_SECONDS = 0.1, 1.0  # between looks: a long command is looked at less often
STAMP_LAG_NS = 20_000_000  # a file's time can be this far behind the clock
MOST_PAUSES = 5000
_Look = tuple[frozenset[tuple[int, bytes]], int, int]


class IdleTimes:
    """Follows the processes of one command."""

    def __init__(self, received: Callable[[], int], active: Callable[[], bool]) -> None:
        self._received, self._active = received, active
        self._pauses = deque[tuple[int, int]](maxlen=MOST_PAUSES)

    def follow(self, leader: int) -> None:
        began, loop = time.monotonic(), asyncio.get_running_loop()

        def look(last: _Look | None, since: int) -> None:
            if not self._active():
                return
            before, now = time.time_ns(), self._look(leader)
            if now and last and _is_idle(last, now):
                if self._pauses and self._pauses[-1][0] == since:
                    self._pauses.pop()
                self._pauses.append((since, before))
            else:
                since = time.time_ns()
            seconds = min(LAST_SECONDS, max(FIRST_SECONDS, (time.monotonic() - began) / 100))
            loop.call_later(seconds, look, now, since)

        loop.call_later(FIRST_SECONDS, look, None, 0)

    def was_idle(self, at: int) -> bool:
        return any(start <= at < end - STAMP_LAG_NS for start, end in list(self._pauses))

    def _look(self, leader: int) -> _Look | None:
        """Each process with a count that moves when a child of it ends, and the bytes written to files or pipes."""
        processes: dict[int, bytes] = {}
        written, calls = -self._received(), 0
        try:
            running = filter(str.isdigit, os.listdir("/proc"))  # noqa: PTH208
            waiting = [pid for pid in map(int, running) if _session_of(pid) == leader]
            for pid in waiting:
                if pid not in processes:
                    folder = Path(f"/proc/{pid}")
                    processes[pid] = (folder / "stat").read_bytes().rpartition(b")")[2].split()[8]
                    counts = (folder / "io").read_bytes().split()
                    written, calls = written + int(counts[3]), calls + int(counts[7])
                    waiting += (
                        int(child)
                        for own in folder.glob("task/*/children")
                        for child in own.read_bytes().split()
                    )
        except (OSError, IndexError):  # one has just ended, or is not ours to look at
            return None
        return (frozenset(processes.items()), written, calls) if processes else None


def _is_idle(last: _Look, now: _Look) -> bool:
    """An event loop wakes itself by writing eight bytes, which says nothing of files."""
    written, calls = now[1] - last[1], now[2] - last[2]
    return now[0] == last[0] and written % 8 == 0 and 0 <= written <= 8 * calls


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None
