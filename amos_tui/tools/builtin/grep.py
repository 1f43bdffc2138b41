"""The grep tool: ripgrep where it is installed, else the same search in Python."""

import asyncio
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from amos_tui.config.programs import find_program
from amos_tui.schema.errors import ToolError
from amos_tui.schema.evidence import MAX_RECORD_BYTES
from amos_tui.schema.jsontext import to_json
from amos_tui.tools.list_data import MOST_ITEMS, cut_short, list_result
from amos_tui.tools.listing import NEVER_LISTED, readings
from amos_tui.tools.path_needs import to_read
from amos_tui.tools.paths import FolderPath, locate
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, Unlisted, tool

MAX_LINE = 500
SECONDS = 120
MOST_HINTED = 5
_AS_TEXT = b"[The pattern is not a valid regular expression, so it was searched for as plain text]"
_GLOB_IN_PATH = re.compile(r"((?:[^*/]*/)*)((?:\*\*/)?[^/]*\*[^/]*)")
_FLAGS = {
    "case_insensitive": ["--ignore-case"],
    "literal": ["--fixed-strings"],
    "word": ["--word-regexp"],
    "invert": ["--invert-match"],
    "only_matching": ["--only-matching"],
    "multiline": ["--multiline", "--multiline-dotall"],
}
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
    path: FolderPath = "."  # or one file
    glob: str | None = None
    output_mode: Literal["content", "files_with_matches", "count"] = "content"
    case_insensitive: bool = False
    context: NonNegativeInt = 0
    limit: PositiveInt = Field(100)
    type: Unlisted[str | None] = None
    exclude: Unlisted[str | None] = None
    context_before: Unlisted[NonNegativeInt] = 0
    context_after: Unlisted[NonNegativeInt] = 0
    offset: Unlisted[NonNegativeInt] = 0  # matches to pass over
    literal: Unlisted[bool] = False
    word: Unlisted[bool] = False
    invert: Unlisted[bool] = False
    only_matching: Unlisted[bool] = False
    multiline: Unlisted[bool] = False


class _BadPatternError(ToolError):
    """The searcher cannot read the pattern."""


@tool("grep", "Search the files for a word or regular expression.", Grep)
async def grep(arguments: Grep, context: ToolContext) -> Action:
    workspace = context.workspace
    arguments.context_before = arguments.context_before or arguments.context
    arguments.context_after = arguments.context_after or arguments.context
    if context.for_data and "limit" not in arguments.model_fields_set:
        arguments.limit = MOST_ITEMS
    given = arguments.path or "."
    arguments.glob = None if arguments.glob == "." else arguments.glob
    if (
        not arguments.glob
        and (split := _GLOB_IN_PATH.fullmatch(given))
        and not workspace.resolve(given).exists()
    ):
        given, arguments.glob = split[1] or ".", split[2].removeprefix("**/")
    top = await asyncio.to_thread(locate, context, given, reading=True)

    async def search(**changes: object) -> list[bytes]:
        asked = arguments.model_copy(update=changes)
        return await _search(
            await asyncio.to_thread(_command, asked, top.path, workspace.root), asked, top.path, context
        )

    async def forgiving_search() -> list[bytes]:
        try:
            lines = await search()
        except _BadPatternError:
            if _is_regex(arguments.pattern):
                raise
            return [_AS_TEXT, *(await search(literal=True) or [b"No matches."])]
        if not lines and "\\|" in arguments.pattern and not arguments.literal:
            return [b"No matches. Here \\| is a bar itself: write a|b for either."]
        if not lines and (arguments.glob or arguments.type) and not arguments.offset:
            others = await search(glob=None, type=None, output_mode="files_with_matches", limit=MOST_HINTED)
            return [b"No matches in those files. Other files that match:", *others] if others else []
        return lines

    async def run() -> ToolResult:
        if not (top.path.is_dir() or top.path.is_file()):
            raise ToolError(f"{top.name} is neither a file nor a folder.")
        try:
            async with asyncio.timeout(SECONDS):
                lines = await (forgiving_search() if context.by_model else search())
        except TimeoutError:
            raise ToolError(
                f"The search took over {SECONDS} s. Narrow it, or simplify the pattern."
            ) from None
        if context.for_data:
            return list_result([*map(os.fsdecode, lines)])
        return ToolResult(
            content=b"\n".join([os.fsencode(top.note)] * bool(top.note) + (lines or [b"No matches."]))
        )

    where = "" if top.path == workspace.root else f" in {top.name}"
    return Action(
        summary=arguments.pattern + where, effect="read", needs=to_read(workspace, top.path), run=run
    )


def _is_regex(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(re.compile(pattern))
    except (re.error, RecursionError, OverflowError):
        return False


def _globs(arguments: Grep, top: Path, root: Path) -> list[str]:
    """The globs to search, relative to the workspace's root as ripgrep takes them.

    One with a slash may also be meant relative to `top`.
    """
    globs = [arguments.glob] if arguments.glob else []
    if arguments.glob and "/" in arguments.glob and top != root and not arguments.glob.startswith("!"):
        globs.append(f"**/{re.sub(r'[][*?]', '?', top.name)}/{arguments.glob}")
    return [reading for glob in globs for reading in readings(glob)]


def _command(arguments: Grep, top: Path, root: Path) -> list[str]:
    """The command line for ripgrep or the Python fallback.

    Both are processes, so that a runaway pattern can be killed.
    """
    kinds = f"*.{{{_EXTENSIONS.get(arguments.type, arguments.type)}}}" if arguments.type else None
    globs = _globs(arguments, top, root)
    if not (ripgrep := find_program("rg", root)):
        job = arguments.model_dump() | {"top": str(top), "root": str(root), "type": kinds, "globs": globs}
        return [
            sys.executable,
            "-P",
            "-Xutf8",
            "-m",
            "amos_tui.tools.builtin.grep_fallback",
            to_json(job).decode(),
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
    command += ["--engine=auto"]  # for look-around, where ripgrep is built with PCRE2
    command += [flag for name, flags in _FLAGS.items() if getattr(arguments, name) for flag in flags]
    command += ["--sort=path"] * bool(arguments.offset)
    if kinds:
        command += [f"--type-add=asked:{kinds}", "--type=asked"]
    command += [f"--glob={glob}" for glob in globs]
    command += [f"--glob=!{name}" for name in (*NEVER_LISTED, arguments.exclude) if name]
    return [*command, "--regexp", arguments.pattern, "--", str(top)]


async def _search(command: Sequence[str], arguments: Grep, top: Path, context: ToolContext) -> list[bytes]:
    """Run the searcher and read its lines of `path NUL rest`, stopping it at the limit."""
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
    matches, blocked = -arguments.offset, workspace.blocked()
    start, unended, size = os.fsencode(top).partition(b"\n")[0], b"", 0
    try:
        while matches <= arguments.limit and (line := await process.stdout.readline()):
            line = line if line.startswith(start) else unended + line  # a file's name may hold a line break
            raw_path, separator, rest = line.rstrip(b"\r\n").partition(b"\0")
            unended = b"" if separator else line
            path = Path(os.fsdecode(raw_path))
            if not separator or (path != top and (workspace.is_secret(path) or workspace.is_private(path))):
                continue
            if blocked.rule_against("read", path):
                continue
            matches += rest.lstrip(b"0123456789")[:1] != b"-"  # a dash marks a line of context
            if bool(arguments.offset) <= matches <= arguments.limit:
                rest = secrets.mask_bytes(rest)
                if not context.for_data:
                    rest = rest[:MAX_LINE] + (b" [...]" if len(rest) > MAX_LINE else b"")
                elif (size := size + len(line)) > MAX_RECORD_BYTES:
                    raise ToolError(f"The matches are over {MAX_RECORD_BYTES >> 20} MiB. Narrow the search.")
                found.setdefault(os.fsencode(workspace.show(path)), []).append(rest)
        if matches <= arguments.limit and (complaint := await process.stderr.read()):
            kind = _BadPatternError if b"regex" in complaint else ToolError
            raise kind(complaint.decode(errors="replace").strip())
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
        if context.for_data:
            raise cut_short(arguments.limit)
        lines.append(b"[... stopped at %d. Raise limit, or narrow the search]" % arguments.limit)
    return lines
