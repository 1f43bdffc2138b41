"""Running the user's code in a child process, where it cannot freeze, print over or crash the screen."""

import ast
import asyncio
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Json, Value
from amos_tui.tools.builtin.bash import follow
from amos_tui.tools.custom.forked import ForkedProcess
from amos_tui.tools.tool import ToolContext
from amos_tui.tools.user_code import describe_failure

SMALL_REPLY_BYTES = 100_000  # read at once, since a thread would take longer


class CodeFile(Value):
    """A Python file of the user's or the project's, with its text as it was read."""

    path: Path
    text: str  # what runs, whatever is on disk by now
    source: str  # "custom", or a project

    def functions(self) -> dict[str, str]:
        """The file's top-level functions with their docstrings, found without running it.

        Raises ConfigError.
        """
        try:
            tree = ast.parse(self.text, str(self.path))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ConfigError(describe_failure(self.path, error)) from error
        defined = (node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
        return {node.name: ast.get_docstring(node) or "" for node in defined}


class Child:
    """A child process that loads a code file and answers one request."""

    def __init__(self, file: CodeFile, folder: Path, environment: dict[str, str]) -> None:
        self._file, self._folder, self._environment = file, folder, environment
        self._process: ForkedProcess | None = None

    @property
    def printed(self) -> str:
        return self._process.output()[0].decode(errors="replace").strip() if self._process else ""

    async def ask(self, request: Json, seconds: float, context: ToolContext | None = None) -> Json:
        """Run the request in the child, and return the reply that `host` wrote.

        A failure has `error`, and has `started` only if it is known how far the request got.
        """
        file = self._file
        whole = request | {"path": str(file.path), "source": file.text, "folder": str(self._folder)}
        self._process = process = ForkedProcess()
        with ExitStack() as cleanup:
            try:
                sent = cleanup.enter_context(tempfile.TemporaryFile())
                reply = cleanup.enter_context(tempfile.TemporaryFile())
                sent.write(json.dumps(whole).encode())
                sent.seek(0)
                process.start(self._folder, self._environment, sent.fileno(), reply.fileno())
            except OSError as error:
                return {"error": f"{file.path} cannot start: {error}.", "started": False}
            try:
                ended = await (follow(process, seconds, context) if context else process.wait(seconds))
            finally:
                await process.stop()
            if answer := await _read(reply):
                return answer
        if not ended:
            stopped = {"error": f"{file.path} was stopped after {seconds:g} s.", "timed_out": True}
            return stopped if process.started else stopped | {"started": False}
        if not process.started:
            return {"error": f"{file.path} cannot start: Python ended before it was run.", "started": False}
        how = "" if process.exit_code is None else f" (exit {process.exit_code})"
        return {"error": f"{file.path} ended without an answer{how}."}


async def _read(reply: IO[bytes]) -> Json | None:
    """The reply, or None if the child did not write all of it."""

    def parse() -> Json | None:
        reply.seek(0)
        try:
            return dict(json.load(reply))
        except ValueError:
            return None

    return await asyncio.to_thread(parse) if reply.tell() > SMALL_REPLY_BYTES else parse()
