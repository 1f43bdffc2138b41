"""The fork servers of this process: one for each folder and environment that the user's code runs in.

A fork holds its server's environment in memory, so a hook's server never has the credentials of a tool's.
"""

import asyncio
import socket
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from amos_tui.tools.shell.process import UNATTENDED

MOST_IN_A_FOLDER = 4  # tools and hooks need one each, and another whenever their environment changes
PATIENCE_SECONDS = 5
# It must be this copy of AMOS, though the folder that holds it comes last for every other import.
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv[1]); import amos_tui; sys.path.append(sys.path.pop(0)); "
    "from amos_tui.tools.custom.fork_server import main; main()"
)


class _Server:
    def __init__(self, folder: Path, environment: dict[str, str], call: Sequence[int], output: int) -> None:
        """Start one for `call`. What it prints until it is ready goes to `output`."""
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE_SECONDS)
        with theirs:
            try:
                socket.send_fds(self.socket, [b"."], call)  # first, since Python may end at once
                # With -P, a file in the workspace cannot stand in for a module that we import.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-u", "-Xutf8", "-c", _BOOT, str(Path(__file__).parents[3])],
                    stdin=theirs.fileno(),
                    stdout=output,
                    stderr=output,
                    cwd=folder,
                    env=environment | UNATTENDED | {"PWD": str(folder)},
                    start_new_session=True,
                )
            except OSError:
                self.socket.close()
                raise
        self.reaper = threading.Thread(target=process.wait, daemon=True)
        self.reaper.start()

    def retire(self) -> None:
        """Have it exit, once the calls that it has taken are over."""
        self.socket.shutdown(socket.SHUT_WR)  # a fork of a host program may hold a copy
        self.socket.close()


class Servers:
    """Starts a server when a call needs it, and ends a folder's servers when its last session closes."""

    def __init__(self) -> None:
        self._servers: dict[Path, dict[frozenset[tuple[str, str]], _Server]] = {}  # the latest used is last
        self._sessions = Counter[Path]()
        self._lock = threading.Lock()  # a host program may run several event loops

    def send(self, folder: Path, environment: dict[str, str], call: Sequence[int], output: int) -> None:
        """Hand a call's open files to the server for that folder and environment. Raises OSError."""
        key = frozenset(environment.items())
        with self._lock:
            servers = self._servers.setdefault(folder, {})
            if server := servers.pop(key, None):
                try:
                    socket.send_fds(server.socket, [b"."], call)
                except OSError:  # someone has killed it
                    server.socket.close()
                else:
                    servers[key] = server
                    return
            servers[key] = _Server(folder, environment, call, output)
            if len(servers) > MOST_IN_A_FOLDER:
                servers.pop(next(iter(servers))).retire()

    def renew(self, folder: Path) -> list[_Server]:
        """Have the next calls start from a new Python, which finds what was installed meanwhile."""
        with self._lock:
            retired = list(self._servers.pop(folder, {}).values())
        for server in retired:
            server.retire()
        return retired

    def hold(self, folder: Path) -> None:
        with self._lock:
            self._sessions[folder] += 1

    async def release(self, folder: Path) -> None:
        with self._lock:
            self._sessions -= Counter([folder])
            if self._sessions[folder]:
                return
        for server in self.renew(folder):
            await asyncio.to_thread(server.reaper.join, PATIENCE_SECONDS)


SERVERS = Servers()
