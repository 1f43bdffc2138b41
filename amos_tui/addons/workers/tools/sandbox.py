"""Running Python under bubblewrap: no network, no environment, nothing of the user's to read, nothing to write."""

import asyncio
import json
import sys
import sysconfig
from asyncio.subprocess import PIPE
from pathlib import Path

from amos_tui.addons.workers.format.file import read_json
from amos_tui.sandbox.bubblewrap import Bubblewrap
from amos_tui.sandbox.confinement import Confinement
from amos_tui.sandbox.self_test import NoSandboxError, bubblewrap_program
from amos_tui.schema.errors import ToolError
from amos_tui.schema.text import one_line

NAME = Bubblewrap.name
SECONDS = 10
MEMORY_BYTES = 512 * 2**20
MOST_CHARACTERS = 64_000
_ESCAPED_BYTES = 12  # the most that one character takes in JSON
_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")
# The limits are hard ones, set before the capsule's first line, so it cannot raise them.
_RUNNER = f"""
import json, resource, sys
job, out = json.load(sys.stdin), sys.stdout
for limit, most in (("AS", {MEMORY_BYTES}), ("CPU", job["seconds"]), ("FSIZE", 0), ("NPROC", 0), ("CORE", 0)):
    resource.setrlimit(getattr(resource, "RLIMIT_" + limit), (most, most))
sys.stdout = sys.stderr = type("Sink", (), {{"write": len, "flush": int}})
try:
    module = sys.modules["capsule"] = type(sys)("capsule")
    exec(job["source"], vars(module))
    answer = json.dumps({{"output": module.run(job["payload"])}}, allow_nan=False)
except BaseException as error:
    answer = json.dumps({{"error": type(error).__name__ + ": " + str(error)[:500]}})
out.write(answer)
out.flush()
sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
"""


async def sandbox_problem() -> str:
    """Why nothing can run in the sandbox here, or "" if it can. Only our own code runs to find out."""
    try:
        await run_sandboxed("def run(payload): return payload", {})
    except ToolError as error:
        return str(error).rstrip(".")
    return ""


async def run_sandboxed(source: str, payload: object, seconds: float = SECONDS) -> object:
    """Call the `run(payload)` of `source` in the sandbox, and return its result.

    Raises ToolError. There is never a fallback that runs without the sandbox.
    """
    process = await asyncio.create_subprocess_exec(*_command(), stdin=PIPE, stdout=PIPE, stderr=PIPE, env={})
    assert process.stdin and process.stdout and process.stderr
    try:
        async with asyncio.timeout(seconds):
            process.stdin.write(
                json.dumps({"source": source, "payload": payload, "seconds": int(seconds) + 1}).encode()
            )
            process.stdin.close()
            try:
                await process.stdout.readexactly(MOST_CHARACTERS * _ESCAPED_BYTES)
                raise ToolError(f"its result is over {MOST_CHARACTERS:,} characters.")
            except asyncio.IncompleteReadError as ended:
                written = ended.partial
            complaint = await process.stderr.read(2000)
    except TimeoutError:
        raise ToolError(f"it was stopped after {seconds:g} s.") from None
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()
    try:
        answer = read_json(written.decode())
    except ValueError:
        raise ToolError(
            f"the sandbox gave no result: {one_line(complaint.decode(errors='replace')) or 'it was killed'}."
        ) from None
    if not isinstance(answer, dict) or "output" not in answer:
        raise ToolError(f"it raised {answer.get('error') if isinstance(answer, dict) else 'an error'}.")
    return answer["output"]


def _command() -> list[str]:
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    visible = (*map(Path, _LIBRARIES), Path(sysconfig.get_path("stdlib")).parent, python)
    try:
        sandbox = Bubblewrap(bubblewrap_program(Path.cwd()))
    except NoSandboxError as error:
        raise ToolError(f"there is no sandbox to run it in: {error}") from None
    return [
        *sandbox.command(Confinement(readable=visible)),
        *("--die-with-parent", "--new-session", str(python), "-I", "-S", "-B", "-c", _RUNNER),
    ]
