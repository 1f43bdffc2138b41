"""Finding and ending all that a command started, also what left its process group.

It runs as a script too, after AMOS has died, so it imports nothing of ours.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection

GRACE_SECONDS = 0.5


def processes_of(marks: Collection[str]) -> list[int]:
    """The ids of the live processes that have one of `marks`.

    A mark is the id of a session's leader, or the name of a variable that a command's processes inherit.
    """
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):  # it has gone, or is someone else's
            ours = str(os.getsid(process.pid)) in marks or not process.environ().keys().isdisjoint(marks)
            if ours and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.pid)
    return found


def end_all(marks: Collection[str]) -> None:
    """End the marked processes.

    SIGTERM comes first, so that a program can remove its lock files. It blocks.
    """
    deadline, asked = time.monotonic() + GRACE_SECONDS, set[int]()
    while (left := processes_of(marks)) and time.monotonic() < deadline + GRACE_SECONDS:
        late = time.monotonic() > deadline
        for pid in left if late else set(left) - asked:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL if late else signal.SIGTERM)
        asked.update(left)
        time.sleep(0.02)


if __name__ == "__main__":
    end_all(set(sys.argv[1:]))
