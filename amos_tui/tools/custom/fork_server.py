"""A process that has done the slow part of starting Python, and forks for each call of the user's code.

It runs none of that code itself, so every call starts clean. For each call it forks a supervisor, which forks
a worker, and both are ready before the call comes. The worker runs the code. The supervisor ends all that is
left when the worker exits, or when AMOS stops the call or dies.
"""

import atexit
import ctypes
import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from typing import NamedTuple, NoReturn

from amos_tui.tools.custom import host, preloading
from amos_tui.tools.shell import strays

ADOPTS_ORPHANS = sys.platform == "linux"
PR_SET_CHILD_SUBREAPER = 36
MARK_BYTES = 100
CALL_SECONDS = 0.01
_prctl = ctypes.CDLL(None).prctl if ADOPTS_ORPHANS else None


class Descriptors(NamedTuple):
    """The open files that AMOS sends for one call."""

    control: int  # a pipe that holds the call's mark. AMOS closes it to stop the call
    status: int  # a pipe for `pid N`, before the user's code runs, and `exit N`, once nothing of it is left
    output: int
    request: int
    reply: int


def main() -> None:
    """Serve the socket on stdin until it closes. Only a worker returns from here."""
    atexit.register(host.exit_quickly)  # first, so that it runs last
    amos = socket.socket(fileno=os.dup(0))
    with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
        for standard in range(3):
            os.dup2(nothing.fileno(), standard)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system reaps the supervisors
    while True:
        gc.freeze()  # or a fork's collector would touch, and so copy, all of this memory
        listening, telling = os.pipe()
        if not os.fork():
            os.close(listening)
            return _stand_by(amos, telling)
        os.close(telling)
        with os.fdopen(listening, "rb") as news:
            if not news.read(1):
                break
            preloading.learn(news.read())
        select.select(
            [amos], [], [], CALL_SECONDS
        )  # unless another call waits, don't slow this one by forking
    amos.close()
    with suppress(ChildProcessError):
        os.wait()  # with SIGCHLD ignored, until the last supervisor has gone
    os._exit(0)


def _stand_by(amos: socket.socket, server: int) -> None:
    """Fork a worker, and wait for a call. One byte to `server` says that it came, and the worker may add more."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if _prctl:
        _prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    to_worker, from_supervisor = socket.socketpair()
    if not (worker := os.fork()):
        amos.close()
        to_worker.close()
        return _work(from_supervisor, server)
    from_supervisor.close()
    with to_worker:
        if call := _receive(amos)[1]:
            os.write(server, b".")
            mark = os.read(call.control, MARK_BYTES)
            if not select.select([call.control], [], [], 0)[0]:  # or it was stopped while it waited its turn
                with suppress(ConnectionError):  # someone has killed the worker
                    socket.send_fds(to_worker, [mark], call)
    os.close(server)
    if call:
        _supervise(worker, call, mark.decode())
    os.waitpid(worker, 0)
    os._exit(0)


def _receive(sender: socket.socket, most: int = 1) -> tuple[bytes, Descriptors | None]:
    with sender:
        message, descriptors, _, _ = socket.recv_fds(sender, most, len(Descriptors._fields))
    return message, Descriptors(*descriptors) if descriptors else None


def _work(supervisor: socket.socket, server: int) -> None:
    os.setsid()
    if not select.select([supervisor], [], [], 0.001)[
        0
    ]:  # there is time to copy the memory that a call will touch
        preloading.warm_up()
    mark, call = _receive(supervisor, MARK_BYTES)
    if not call:
        os._exit(0)
    os.environb[mark] = b"1"
    os.write(call.status, b"pid %d\n" % os.getpid())
    os.dup2(call.output, 1)
    os.dup2(call.output, 2)
    for descriptor in (call.control, call.status, call.output):
        os.close(descriptor)
    os.set_inheritable(call.reply, False)
    host.serve(call.request, call.reply, server)


def _supervise(worker: int, call: Descriptors, mark: str) -> NoReturn:
    os.close(call.output)
    woken, waking = os.pipe()
    os.set_blocking(waking, False)
    signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    ended: dict[int, int] = {}
    while (some_left := _reap(ended)) and worker not in ended:
        if call.control in select.select([call.control, woken], [], [])[0]:
            _end_all(worker, mark)
        else:
            os.read(woken, 4096)
    if some_left or not ADOPTS_ORPHANS:  # looking at every process takes longer than a whole call
        _end_all(worker, mark)
        _reap(ended)
    with suppress(BrokenPipeError):
        os.write(call.status, b"exit %d\n" % os.waitstatus_to_exitcode(ended[worker]))
    os.close(call.status)
    os._exit(0)


def _reap(ended: dict[int, int]) -> bool:
    """Note the status of each child that has ended, and return whether any still runs."""
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended.setdefault(*child)
    except ChildProcessError:
        return False
    return True


def _end_all(worker: int, mark: str) -> None:
    import psutil

    sessions = {worker}
    for descendant in psutil.Process().children(recursive=True):
        with suppress(ProcessLookupError):
            sessions.add(os.getsid(descendant.pid))
    strays.end_all({mark, *map(str, sessions - {os.getsid(0)})})
