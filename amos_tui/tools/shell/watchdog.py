"""A small shell that outlives AMOS by a moment, to end the commands that were running, even after `kill -9`."""

import subprocess
import sys
from contextlib import suppress

from amos_tui.tools.shell import strays

# Each line lists all that is running. The pipe closes when AMOS dies, however it dies.
_SCRIPT = 'while read -r line; do marks=$line; done; [ -z "$marks" ] || exec "$0" -P "$1" $marks'


class Watchdog:
    """Tells the watchdog shell which commands are running, and starts that shell when needed."""

    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._shell: subprocess.Popen[bytes] | None = None

    def watch(self, mark: str) -> None:
        """Have the processes with this mark ended if AMOS dies.

        See `strays.processes_of` for what a mark is.
        """
        self._marks.add(mark)
        if self._shell is None or self._shell.poll() is not None:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, sys.executable, strays.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd="/",
                env={},
                start_new_session=True,
            )
        self._tell()

    def forget(self, *marks: str) -> None:
        if not self._marks.isdisjoint(marks):
            self._marks.difference_update(marks)
            self._tell()

    def _tell(self) -> None:
        assert self._shell and self._shell.stdin
        with suppress(BrokenPipeError):  # someone has killed it, and the next command starts another
            self._shell.stdin.write(f"{' '.join(self._marks)}\n".encode())


WATCHDOG = Watchdog()
