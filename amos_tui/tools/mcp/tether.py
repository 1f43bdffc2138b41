"""`tether.py PROGRAM ARGUMENT…` becomes that program, and leaves a watcher in its process group.

When AMOS's end of stdin closes, even by `kill -9`, the watcher ends the group. It runs as a script.
"""

import os
import select
import signal
import sys
import time

GRACE_SECONDS = 0.75
CANNOT_START = "Cannot start"


def is_gone(process: int) -> bool:
    """Whether the process ends within the grace period. It blocks meanwhile."""
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        try:
            os.kill(process, 0)
        except ProcessLookupError:
            return True
        time.sleep(0.01)
    return False


def watch(server: int) -> None:
    """Wait for stdin to close, and then end the server's process group."""
    os.closerange(1, 3)  # or AMOS would not see the server's output end
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    hang_up = select.poll()
    hang_up.register(0, select.POLLHUP)
    hang_up.poll()
    if not is_gone(server):
        os.killpg(server, signal.SIGTERM)
        is_gone(server)
    os.killpg(server, signal.SIGKILL)


def main(command: list[str]) -> None:
    server = os.getpid()  # the SDK starts it as the leader of a new group
    if not (middle := os.fork()):
        if not os.fork():  # twice, so that the server has no child that it never made
            watch(server)
        os._exit(0)
    os.waitpid(middle, 0)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which a program would inherit
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"{CANNOT_START} {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main(sys.argv[1:])
