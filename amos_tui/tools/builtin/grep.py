"""The grep tool: ripgrep where it is installed, else the same search in Python."""

import asyncio
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import orjson
from pydantic import Field, NonNegativeInt, PositiveInt

from amos_tui.schema.errors import ToolError
from amos_tui.tools.listing import NEVER_LISTED
from amos_tui.tools.path_needs import file_path, to_read
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, tool

MAX_LINE = 500
SECONDS = 120
_EXTENSIONS = {
    "python": "py,pyi",
    "py": "py,pyi",
    "js": "js,jsx,mjs,cjs",
    "ts": "ts,tsx,mts,cts",
    "rust": "rs",
    "ruby": "rb",
    "cpp": "cpp,cc,cxx,hpp,hh,h",
    "c": "c,h",
    "yaml": "yaml,yml",
    "markdown": "md",
}


class Grep(Arguments):
    pattern: str
    path: str = "."
    glob: str | None = None
    type: str | None = None
    output_mode: Literal["content", "files_with_matches", "count"] = "content"
    case_insensitive: bool = False
    context_before: NonNegativeInt = 0
    context_after: NonNegativeInt = 0
    limit: PositiveInt = Field(100)


@tool("grep", "Search file contents by regular expression. Skips ignored and secret files.", Grep)
async def grep(arguments: Grep, context: ToolContext) -> Action:
    workspace = context.workspace
    top = file_path(workspace, arguments.path)

    async def run() -> ToolResult:
        if not (top.is_dir() or top.is_file()):
            raise ToolError(f"{arguments.path} does not exist.")
        try:
            async with asyncio.timeout(SECONDS):
                lines = await _search(_command(arguments, top, workspace.root), arguments, top, context)
        except TimeoutError:
            raise ToolError(
                f"The search took over {SECONDS} s. Narrow it, or simplify the pattern."
            ) from None
        return ToolResult(content=b"\n".join(lines) or b"No matches.")

    where = "" if top == workspace.root else f" in {workspace.show(top)}"
    return Action(summary=arguments.pattern + where, effect="read", needs=to_read(workspace, top), run=run)


def _command(arguments: Grep, top: Path, root: Path) -> list[str]:
    """Both searchers are processes, so that a runaway pattern can be killed."""
    kinds = f"*.{{{_EXTENSIONS.get(arguments.type, arguments.type)}}}" if arguments.type else None
    if not (ripgrep := shutil.which("rg")):
        job = arguments.model_dump() | {"top": str(top), "root": str(root), "type": kinds}
        return [
            sys.executable,
            "-P",
            "-m",
            "amos_tui.tools.builtin.grep_fallback",
            orjson.dumps(job).decode(),
        ]
    mode = {"content": "--line-number", "count": "--count", "files_with_matches": "--count"}
    command = [
        ripgrep,
        "--no-config",
        "--null",
        "--with-filename",
        "--no-heading",
        "--hidden",
        "--no-require-git",
    ]
    command += [mode[arguments.output_mode], "--no-context-separator", "--no-messages", "--crlf"]
    command += [f"-B{arguments.context_before}", f"-A{arguments.context_after}"]
    command += ["--ignore-case"] * arguments.case_insensitive
    if kinds:
        command += [f"--type-add=asked:{kinds}", "--type=asked"]
    if arguments.glob:
        command.append(f"--glob={arguments.glob}")
    command += [f"--glob=!{name}" for name in NEVER_LISTED]
    return [*command, "--regexp", arguments.pattern, "--", str(top)]


async def _search(command: Sequence[str], arguments: Grep, top: Path, context: ToolContext) -> list[bytes]:
    """Reads lines of `path NUL rest`, and stops the searcher at the limit."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        cwd=context.workspace.root,
        limit=2**27,
    )
    assert process.stdout and process.stderr
    workspace, secrets = context.workspace, context.session.secrets
    found: dict[bytes, list[bytes]] = {}
    matches = 0
    try:
        while matches <= arguments.limit and (line := await process.stdout.readline()):
            raw_path, separator, rest = line.rstrip(b"\r\n").partition(b"\0")
            path = Path(os.fsdecode(raw_path))
            if not separator or (path != top and (workspace.is_secret(path) or workspace.is_private(path))):
                continue
            matches += rest.lstrip(b"0123456789")[:1] != b"-"  # a dash marks a line of context
            if matches <= arguments.limit:
                rest = secrets.mask_bytes(rest)
                cut = rest[:MAX_LINE] + (b" [...]" if len(rest) > MAX_LINE else b"")
                found.setdefault(os.fsencode(workspace.show(path)), []).append(cut)
        if matches <= arguments.limit and (complaint := await process.stderr.read()):
            raise ToolError(complaint.decode(errors="replace").strip())
    except ValueError:
        raise ToolError("A matching line is over 128 MiB long. Leave that file out with glob.") from None
    finally:
        if process.returncode is None and not process.stdout.at_eof():
            process.kill()
        await process.communicate()
    if arguments.output_mode == "files_with_matches":
        lines = sorted(found)
    else:
        lines = [name + b":" + rest for name in sorted(found) for rest in found[name]]
    if matches > arguments.limit:
        lines.append(b"[... stopped at %d. Raise limit, or narrow the search]" % arguments.limit)
    return lines
