"""AMOS's side of one call's process."""

import asyncio
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from secrets import token_hex

from amos_tui.schema.cancellation import to_completion
from amos_tui.tools.custom.servers import SERVERS
from amos_tui.tools.shell import strays
from amos_tui.tools.shell.process import Process
from amos_tui.tools.shell.watchdog import WATCHDOG

STOP_SECONDS = 2  # its supervisor needs at most one


class ForkedProcess(Process):
    """A process that a fork server makes for us. `fork_server.Descriptors` describes what passes between them."""

    def __init__(self) -> None:
        super().__init__(command="")
        self.started = False  # the user's code may have run
        self._marks = [f"AMOS_COMMAND_{token_hex(6)}"]
        self._control, self._reading = ExitStack(), ExitStack()

    def start(self, folder: Path, environment: dict[str, str], request: int, reply: int) -> None:
        """Ask for the process. Raises OSError."""
        with ExitStack() as theirs, ExitStack() as on_failure:
            on_failure.callback(self._let_go)
            WATCHDOG.watch(self._marks[0])  # in case its supervisor is killed along with AMOS
            control, ours = os.pipe()
            theirs.callback(os.close, control)
            self._control.callback(os.close, ours)
            os.write(ours, self._marks[0].encode())
            theirs.callback(os.close, status := self._pipe_to(self._note, self._exited))
            theirs.callback(os.close, output := self._pipe_to(self.keep, self._closed))
            SERVERS.send(folder, environment, (control, status, output, request, reply), output)
            on_failure.pop_all()

    async def stop(self) -> None:
        await to_completion(self._stop())

    async def _stop(self) -> None:
        self._control.close()
        if self._marks:
            await self.wait(STOP_SECONDS)
            if self.started and self.exit_code is None:  # its supervisor has been killed
                await asyncio.to_thread(strays.end_all, self._marks)
            self._let_go()

    def _let_go(self) -> None:
        self._control.close()
        self._reading.close()
        WATCHDOG.forget(*self._marks)
        self._marks.clear()

    def _pipe_to(self, take: Callable[[bytes], None], closed: asyncio.Event) -> int:
        """Make a pipe whose data goes to `take`, and return the end to write to."""
        loop, (ours, theirs) = asyncio.get_running_loop(), os.pipe()

        def read() -> None:
            if data := os.read(ours, 2**18):
                take(data)
            else:
                loop.remove_reader(ours)
                closed.set()

        self._reading.callback(os.close, ours)
        self._reading.callback(loop.remove_reader, ours)
        loop.add_reader(ours, read)
        return theirs

    def _note(self, status: bytes) -> None:
        for kind, number in map(str.split, status.decode().splitlines()):
            if kind == "exit":
                self.exit_code = int(number)
            else:
                self.started = True
                self._marks.append(number)
                WATCHDOG.watch(number)
