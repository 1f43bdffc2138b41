"""Running the user's code in a child process, where it cannot freeze, print over or crash the screen."""

import ast
import asyncio
import json
import shlex
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Json, Value
from amos_tui.tools.builtin.bash import follow
from amos_tui.tools.shell.process import ShellProcess
from amos_tui.tools.tool import ToolContext
from amos_tui.tools.user_code import describe_failure

_BOOT = (
    "import sys; sys.path.append(sys.argv[1]); from amos_tui.tools.custom.host import main; main(sys.argv[2])"
)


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
        self._process: ShellProcess | None = None

    @property
    def printed(self) -> str:
        return self._process.output()[0].decode(errors="replace").strip() if self._process else ""

    async def ask(self, request: Json, seconds: float, context: ToolContext | None = None) -> Json:
        """Run the request in the child, and return the reply that `host` wrote.

        A failure has `error`, and has `started` only if it is known how far the request got.
        """
        file = self._file
        with ExitStack() as cleanup:
            try:
                exchange = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="amos-"))
                process = await self._start(request, exchange)
            except OSError as error:
                return {"error": f"{file.path} cannot start: {error}.", "started": False}
            try:
                ended = await (follow(process, seconds, context) if context else process.wait(seconds))
            finally:
                await to_completion(process.stop())
            if (reply := Path(exchange, "reply.json")).exists():
                return dict(await asyncio.to_thread(lambda: json.loads(reply.read_bytes())))
        if not ended:
            return {"error": f"{file.path} was stopped after {seconds:g} s.", "timed_out": True}
        return {"error": f"{file.path} ended without an answer (exit {process.exit_code})."}

    async def _start(self, request: Json, exchange: str) -> ShellProcess:
        whole = request | {"path": str(self._file.path), "source": self._file.text}
        Path(exchange, "request.json").write_text(json.dumps(whole))
        # With -P, a file in the workspace cannot stand in for a module that we import.
        words = [sys.executable, "-P", "-u", "-Xutf8", "-c", _BOOT, str(Path(__file__).parents[3]), exchange]
        self._process = ShellProcess(f"exec {shlex.join(words)}", self._folder)
        await self._process.start(self._environment)
        return self._process
