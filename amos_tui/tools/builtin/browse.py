"""glob and list_directory."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from pydantic import PositiveInt

from amos_tui.schema.errors import ToolError
from amos_tui.tools.listing import matcher, walk
from amos_tui.tools.path_needs import file_path, to_read
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, tool

MAX_PATHS = 1000


class Glob(Arguments):
    pattern: str
    path: str = "."


class List(Arguments):
    path: str = "."
    recursive: bool = False
    filter: str | None = None
    max_depth: PositiveInt | None = None


@tool("glob", "Find files by pattern, such as src/**/*.py. Skips ignored files.", Glob)
async def glob(arguments: Glob, context: ToolContext) -> Action:
    *folders, last = arguments.pattern.split("/")
    fixed = next((n for n, part in enumerate(folders) if re.search(r"[*?\[{]", part)), len(folders))
    prefix = "".join(f"{part}/" for part in folders[:fixed])
    top = file_path(context.workspace, str(Path(arguments.path, prefix)))
    matches = matcher(("/" if prefix else "") + "/".join([*folders[fixed:], last]))
    start = len(str(top).rstrip("/")) + 1

    def found() -> Iterator[os.DirEntry[str]]:
        return (e for e in walk(top, context.workspace.root) if not e.is_dir() and matches(e.path[start:]))

    return _listing(arguments.pattern, top, found, context)


@tool("list_directory", "List a folder. filter: files, directories or a glob.", List)
async def list_directory(arguments: List, context: ToolContext) -> Action:
    top = file_path(context.workspace, arguments.path)
    depth = arguments.max_depth or (3 if arguments.recursive else 1)
    matches = matcher(arguments.filter or "*")

    def wanted(entry: os.DirEntry[str]) -> bool:
        if arguments.filter in ("files", "directories"):
            return entry.is_dir() == (arguments.filter == "directories")
        return matches(entry.name)

    def found() -> Iterator[os.DirEntry[str]]:
        if depth > 1:
            return filter(wanted, walk(top, context.workspace.root, depth))
        with os.scandir(top) as entries:  # one level shows ignored entries too
            return filter(wanted, sorted(entries, key=lambda entry: entry.name))

    return _listing(context.workspace.show(top), top, found, context)


def _listing(
    summary: str, top: Path, found: Callable[[], Iterator[os.DirEntry[str]]], context: ToolContext
) -> Action:
    def run() -> ToolResult:
        if not top.is_dir():
            raise ToolError(f"{context.workspace.show(top)} is not a folder.")
        entries = list(islice(found(), MAX_PATHS + 1))
        lines = [context.workspace.show(Path(e.path)) + "/" * e.is_dir() for e in entries[:MAX_PATHS]]
        if len(entries) > MAX_PATHS:
            lines.append(f"[… stopped at {MAX_PATHS} paths. Narrow the search]")
        return ToolResult(content=os.fsencode("\n".join(lines) or "Nothing found."))

    needs = to_read(context.workspace, top)
    return Action(summary=summary, effect="read", needs=needs, run=lambda: asyncio.to_thread(run))
