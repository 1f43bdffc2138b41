"""read_file, write_file and edit_file."""

import asyncio
import errno
import io
import os
import stat
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveInt

from amos_tui.config.secrets import is_env_file
from amos_tui.schema.errors import ToolError
from amos_tui.schema.outcomes import FileChange, Outcome
from amos_tui.schema.text import short_size
from amos_tui.tools import text_edit
from amos_tui.tools.path_needs import file_path, to_read, to_write
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, tool

MAX_FILE_BYTES = 10_000_000
DEFAULT_LINES = 2000
MAX_LINE = 2000


class Read(Arguments):
    file_path: str
    offset: NonNegativeInt | None = Field(None, description="First line, from 1")
    limit: PositiveInt | None = None


class Write(Arguments):
    file_path: str
    content: str


class Edit(Arguments):
    file_path: str
    old_string: str = Field(min_length=1)
    new_string: str
    replace_all: bool = False


@tool("read_file", "Read a text file, with line numbers.", Read)
async def read_file(arguments: Read, context: ToolContext) -> Action:
    path = file_path(context.workspace, arguments.file_path)
    name = context.workspace.show(path)
    first = arguments.offset or 1

    def read() -> ToolResult:
        data = read_bytes(path)
        if data is None:
            raise ToolError(f"{name} does not exist.")
        if is_env_file(path):
            context.session.secrets.add_env_file(path)
        # Masked before lines are numbered or cut, either of which could split a secret.
        text = context.session.secrets.mask(text_edit.as_text(data, name))
        return ToolResult(
            content=_numbered(text, first, arguments.limit or DEFAULT_LINES),
            deliberate=arguments.limit is not None or arguments.offset is not None,
            seen={str(path): _digest(data)},
        )

    lines = (
        f":{first}-{first + arguments.limit - 1}" if arguments.limit else (f":{first}-" if first > 1 else "")
    )
    needs = to_read(context.workspace, path)
    return Action(summary=name + lines, effect="read", needs=needs, run=lambda: asyncio.to_thread(read))


@tool("write_file", "Create a file, or replace all of it.", Write)
async def write_file(arguments: Write, context: ToolContext) -> Action:
    def rewrite(text: str | None) -> str:
        return text_edit.in_style_of(text or "", arguments.content)

    return await asyncio.to_thread(_change, arguments.file_path, rewrite, context)


@tool("edit_file", "Replace exact text in a file. old_string must be unique, unless replace_all.", Edit)
async def edit_file(arguments: Edit, context: ToolContext) -> Action:
    def edit(text: str | None) -> str:
        if text is None:
            raise ToolError(f"{arguments.file_path} does not exist. Create it with write_file.")
        return text_edit.replace(text, arguments.old_string, arguments.new_string, arguments.replace_all)

    return await asyncio.to_thread(_change, arguments.file_path, edit, context)


def read_bytes(path: Path) -> bytes | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    if not path.is_file():
        raise ToolError(
            f"{path} is a folder: use list_directory." if path.is_dir() else f"{path} is not a file."
        )
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ToolError(
            f"{path} is {short_size(size)}; the limit is {short_size(MAX_FILE_BYTES)}. Use grep or bash."
        )
    return path.read_bytes()


def overwrite(path: Path, data: bytes) -> None:
    """In place, so that mode, owner and hard links stay. A full disk leaves the old content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode if path.exists() else None
    read_only = mode is not None and not mode & stat.S_IWUSR
    if mode and read_only:
        path.chmod(mode | stat.S_IWUSR)
    try:
        with path.open("xb" if mode is None else "r+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            if not _appended(file, data[size:]):  # claim the space before touching a byte
                file.truncate(size)
                if mode is None:
                    path.unlink()
                raise ToolError(f"There is no room on the disk for {path}. Nothing changed.")
            file.seek(0)
            file.write(data[:size])
            file.truncate(len(data))
    finally:
        if mode and read_only:
            path.chmod(mode)


def _appended(file: io.FileIO, data: bytes) -> bool:
    try:
        return file.write(data) == len(data)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        return False


def _change(given: str, transform: Callable[[str | None], str], context: ToolContext) -> Action:
    path = file_path(context.workspace, given)
    name = context.workspace.show(path)
    stale = f"{name} has changed since you read it, so nothing was written. Read it again first."
    before = read_bytes(path)
    seen = context.session.state.seen_files.get(str(path))
    if before is not None and seen not in (None, _digest(before)):
        raise ToolError(stale)
    old = None if before is None else text_edit.as_text(before, name)
    new = transform(old)
    after = text_edit.as_bytes(new, before or b"")
    if len(after) > MAX_FILE_BYTES:
        raise ToolError(
            f"{name} would be {short_size(len(after))}; the limit is {short_size(MAX_FILE_BYTES)}."
        )
    diff = text_edit.unified_diff(old or "", new)
    marks = [line[:1] for line in diff.split("\n")]
    counts = f"+{marks.count('+')} −{marks.count('-')}"

    async def run() -> ToolResult:
        # No await: nothing can come between the check and the write, or cut the write short.
        if file_path(context.workspace, given) != path or read_bytes(path) != before:
            raise ToolError(stale)
        overwrite(path, after)
        return ToolResult(
            content=f"{'Created' if before is None else 'Changed'} {name}: {counts} lines.",
            outcome=Outcome(detail=counts),
            diff=diff,
            seen={str(path): _digest(after)},
        )

    return Action(
        summary=name,
        effect="write",
        needs=to_write(context.workspace, path),
        preview=diff or "(no line changes)",
        syntax="diff",
        changes=(FileChange(path=str(path), before=before, after=after),),
        run=run,
    )


def _numbered(text: str, first: int, limit: int) -> bytes:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    if first > max(len(lines), 1):
        raise ToolError(f"The file has only {len(lines)} lines.")
    shown = [
        f"{number}\t{line[:MAX_LINE]}"
        + (f" [… line cut: {len(line):,} characters]" if len(line) > MAX_LINE else "")
        for number, line in enumerate(lines[first - 1 : first - 1 + limit], first)
    ]
    if (following := first + limit) <= len(lines):
        shown.append(f"[… {len(lines):,} lines in all. Continue with offset={following}]")
    return ("\n".join(shown) or "(empty file)").encode("utf-8", "surrogateescape")


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
