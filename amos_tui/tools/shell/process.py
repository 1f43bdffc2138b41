"""Running a command in its own process session, with no terminal, no input and bounded memory."""

import asyncio
import contextlib
import os
import signal
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from secrets import token_hex

from amos_tui.config.programs import find_program
from amos_tui.evidence.capture import cut_marker
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.evidence import MAX_RECORD_BYTES
from amos_tui.tools.shell import strays
from amos_tui.tools.shell.idle_times import IdleTimes
from amos_tui.tools.shell.watchdog import WATCHDOG

TAIL_BYTES = 2**20
HEAD_BYTES = MAX_RECORD_BYTES - TAIL_BYTES - 4096
DRAIN_SECONDS = 0.25  # how long the output may stay open after the shell has gone
TERM_SECONDS = 0.5
POLL_SECONDS = 0.5  # for what a command left behind with its output closed
LONGEST_ARGUMENT = 100_000  # bytes; Linux takes 128 KiB
# With these, a program that would wait for a person fails at once instead.
UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",  # git takes the message that it proposes, as `rebase --continue` needs
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_TERMINAL_PROMPT": "0",
}


class Process(ABC):
    """A process that can be waited for and stopped. It keeps the start and the end of the output."""

    def __init__(self, command: str) -> None:
        self.command = command
        self.received = 0
        self.exit_code: int | None = None
        self._head, self._tail = bytearray(), bytearray()
        self._exited, self._closed = asyncio.Event(), asyncio.Event()  # the second is for its output

    @abstractmethod
    async def stop(self) -> None:
        """End it, and every process that it started."""

    async def wait(self, seconds: float) -> bool:
        """Wait up to `seconds`, and return whether it has exited.

        A child that keeps the output open does not hold us up.
        """
        if not await _happens(self._exited, seconds):
            return False
        await _happens(self._closed, DRAIN_SECONDS)
        return True

    def keep(self, data: bytes) -> None:
        self.received += len(data)
        room = HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > 2 * TAIL_BYTES:
            del self._tail[:-TAIL_BYTES]

    def output(self) -> tuple[bytes, int]:
        """The output that was kept, and the number of bytes that were dropped."""
        tail = self._tail[-TAIL_BYTES:]
        missing = self.received - len(self._head) - len(tail)
        return b"".join((self._head, cut_marker(missing) if missing else b"", tail)), missing

    def tail(self, size: int = 2000) -> str:
        return (self._head[-size:] + self._tail[-size:])[-size:].decode(errors="replace")


class ShellProcess(Process, asyncio.SubprocessProtocol):
    """A shell command's process."""

    def __init__(
        self, command: str, folder: Path, workspace: Path | None = None, *, keep_stdout: bool = False
    ) -> None:
        """With `keep_stdout` each stream has its own pipe, so the output has them only roughly in order."""
        super().__init__(command)
        self.stdout = bytearray() if keep_stdout else None  # it stops growing at MAX_RECORD_BYTES
        self._gone = False
        self._marks = [f"AMOS_COMMAND_{token_hex(6)}"]  # by which all its processes are found
        self.folder, self._workspace = folder, workspace or folder
        self._stopping = self._killed = self._confined = False
        self.idle_times = IdleTimes(lambda: self.received, lambda: self.active)
        self._transport: asyncio.SubprocessTransport | None = None

    async def start(self, environment: dict[str, str], sandbox: Sequence[str] = ()) -> None:
        """Start it. `sandbox` is the words that confine it."""
        self._confined = bool(sandbox) and sys.platform == "linux"
        WATCHDOG.watch(self._marks[0])
        with contextlib.ExitStack() as held:
            command, source = self.command, asyncio.subprocess.DEVNULL
            if len(script := os.fsencode(command)) > LONGEST_ARGUMENT:
                file = held.enter_context(tempfile.TemporaryFile(buffering=0))
                file.write(script)
                file.seek(0)
                command, source = 'eval "$(cat)" </dev/null', file.fileno()
            launch = asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *(*sandbox, find_program("bash", self._workspace) or "/bin/sh", "-c", command),
                stdin=source,
                stderr=asyncio.subprocess.STDOUT if self.stdout is None else asyncio.subprocess.PIPE,
                cwd=self.folder,
                env=environment | UNATTENDED | {self._marks[0]: "1"},
                start_new_session=True,
            )
            try:
                await to_completion(launch)
            except BaseException:
                await self.stop()
                raise

    @property
    def active(self) -> bool:
        """Whether the shell, or anything that it left behind, still runs."""
        if self._transport is None or self._killed:
            return False
        return not self._closed.is_set() or self._signal(0)

    async def finished(self) -> None:
        """Wait until neither the shell nor anything that it left behind still runs."""
        await self._closed.wait()
        while self.active:
            await asyncio.sleep(POLL_SECONDS)
        if not self._stopping:
            self._let_go()

    async def stop(self) -> None:
        """End the command and every process that it started."""
        if self._gone:
            return
        self._stopping = True
        try:
            if self._signal(signal.SIGTERM):
                await _happens(self._closed, TERM_SECONDS)
        finally:
            self._signal(signal.SIGKILL)
            self._killed = True  # its group can linger, as zombies that nobody has reaped yet
        if self._transport:
            await _happens(self._exited, TERM_SECONDS)
            self._transport.close()
            await to_completion(asyncio.to_thread(strays.end_all, self._marks))
        WATCHDOG.forget(*self._marks)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        self._marks.append(str(transport.get_pid()))
        WATCHDOG.watch(self._marks[-1])
        self.idle_times.follow(transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.keep(data)
        if fd == 1 and self.stdout is not None and len(self.stdout) < MAX_RECORD_BYTES:
            self.stdout += data

    def process_exited(self) -> None:
        self.exit_code = self._transport.get_returncode() if self._transport else None
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()
        # Its number may now go to someone else's process group. In bubblewrap, the output closes last of all.
        self._gone = self._confined or not self._signal(0)
        if self._gone and not self._stopping:
            self._let_go()
        if self._transport:
            self._transport.close()

    def _let_go(self) -> None:
        """Stop tracking a command that ended by itself. A daemon that it started was meant to stay."""
        self._gone = True
        WATCHDOG.forget(*self._marks)
        del self._marks[1:]

    def _signal(self, number: int) -> bool:
        if self._transport and not self._gone:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), number)
                return True
        return False


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
