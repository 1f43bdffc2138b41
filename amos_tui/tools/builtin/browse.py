"""glob and list_directory."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import Field, PositiveInt

from amos_tui.schema.errors import ToolError
from amos_tui.tools.disk import read_bytes
from amos_tui.tools.list_data import MOST_ITEMS, cut_short, list_result
from amos_tui.tools.listing import is_folder, matcher, walk
from amos_tui.tools.path_needs import to_read
from amos_tui.tools.paths import MOST_SEARCHED, FolderPath, Located, locate, top_entries
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, Unlisted, tool
from amos_tui.tools.workspace import Workspace

MAX_PATHS = 1000
MOST_HINTED = 5
MOST_OPENED, LARGEST_OPENED = 2000, 200_000  # for a hint
Entries = Iterable[os.DirEntry[str]]


class Glob(Arguments):
    pattern: str
    path: FolderPath = "."
    limit: Unlisted[PositiveInt] = MOST_ITEMS


class List(Arguments):
    path: FolderPath = "."
    recursive: bool = False
    filter: Unlisted[str | None] = None  # files, directories or a glob
    max_depth: Unlisted[PositiveInt | None] = None
    ignore: Unlisted[list[str]] = Field([])
    limit: Unlisted[PositiveInt] = MOST_ITEMS


@tool("glob", "List files by a pattern for their names, such as **/*.py.", Glob)
async def glob(arguments: Glob, context: ToolContext) -> Action:
    workspace = context.workspace
    *folders, last = arguments.pattern.split("/")
    fixed = next((n for n, part in enumerate(folders) if re.search(r"[*?\[{\\]", part)), len(folders))
    prefix = "".join(f"{part}/" for part in folders[:fixed])
    top = await asyncio.to_thread(locate, context, str(Path(arguments.path, prefix)), reading=True)
    pattern = ("/" if prefix else "") + "/".join([*folders[fixed:], last])
    matches = matcher(pattern)

    def found() -> Entries:
        return _matching(walk(top.path, workspace.root), top.path, matches)

    def hint() -> str:
        return _what_might_match(pattern, top.path, workspace)

    return _listing(arguments.pattern, top, found, hint, arguments.limit, context)


@tool("list_directory", "List the files in a folder.", List)
async def list_directory(arguments: List, context: ToolContext) -> Action:
    top = await asyncio.to_thread(locate, context, arguments.path or ".", reading=True)
    deepest = None if context.for_data else 3
    depth = arguments.max_depth or (deepest if arguments.recursive else 1)
    matches, unwanted = matcher(arguments.filter or "*"), [*map(matcher, arguments.ignore)]

    def wanted(entry: os.DirEntry[str]) -> bool:
        if any(ignores(os.path.relpath(entry.path, top.path)) for ignores in unwanted):
            return False
        if arguments.filter in ("files", "directories"):
            return is_folder(entry) == (arguments.filter == "directories")
        return matches(entry.name)

    def found() -> Entries:
        if depth != 1:
            return filter(wanted, walk(top.path, context.workspace.root, depth))
        with os.scandir(top.path) as entries:  # one level shows ignored entries too
            return filter(wanted, sorted(entries, key=lambda entry: entry.name))

    return _listing(
        top.name,
        top,
        found,
        lambda: top_entries(context.workspace, top.path),
        arguments.limit,
        context,
        f"The files in {'the workspace' if top.name == '.' else top.name} are:",
    )


def _listing(
    summary: str,
    top: Located,
    found: Callable[[], Entries],
    hint: Callable[[], str],
    limit: int,
    context: ToolContext,
    heading: str = "",
) -> Action:
    most = min(limit, MOST_ITEMS if context.for_data else MAX_PATHS)

    def run() -> ToolResult:
        if not top.path.is_dir():
            raise ToolError(f"{top.name} is a file, not a folder. read_file shows it.")
        entries = list(islice(context.workspace.blocked().readable(found()), most + 1))
        lines = [context.workspace.show(Path(e.path)) + "/" * is_folder(e) for e in entries]
        if len(lines) > most:
            if context.for_data:
                raise cut_short(most)
            lines[most] = f"[… stopped at {most} paths. Narrow the search]"
        if context.for_data:
            return list_result(lines)
        if lines and context.by_model and heading:
            lines.insert(0, heading)
        lines = lines or [f"Nothing found. {hint()}" if context.by_model else "Nothing found."]
        return ToolResult(content=os.fsencode("\n".join(filter(None, [top.note, *lines]))))

    needs = to_read(context.workspace, top.path)
    return Action(summary=summary, effect="read", needs=needs, run=lambda: asyncio.to_thread(run))


def _matching(entries: Entries, top: Path, matches: Callable[[str], bool]) -> Iterator[os.DirEntry[str]]:
    start = len(str(top).rstrip("/")) + 1
    return (entry for entry in entries if matches(entry.path[start:]) and not is_folder(entry))


def _what_might_match(pattern: str, top: Path, workspace: Workspace) -> str:
    """A hint for a glob that matched nothing, from the first wider search that finds something."""
    name = pattern.rpartition("/")[2].lower()
    stem = name.rpartition(".")[0].strip("*")
    wider = {"In other folders or letter case": name, "With a similar name": f"*{stem or name.strip('*')}*"}
    readable = workspace.blocked().readable
    files = list(islice(readable(walk(top, workspace.root)), MOST_SEARCHED))
    searches = [
        (what, _matching(files, top, _in_any_case(other)))
        for what, other in wider.items()
        if other.strip("*!")
    ]
    everything = islice(readable(walk(top, workspace.root, ignored_too=True)), MOST_SEARCHED)
    searches.insert(1, ("Among ignored files", _matching(everything, top, matcher(pattern))))
    if word := re.fullmatch(r"[*/]*([\w -]+)[*.]*", pattern):  # it may have been meant for grep
        searches.append(
            (f"No file has that name, but {word[1]} is in the text of", _holding(word[1], files, workspace))
        )
    for what, entries in searches:
        if names := [workspace.show(Path(entry.path)) for entry in islice(entries, MOST_HINTED)]:
            return f"{what}: {', '.join(names)}"
    return f"glob matches names; grep searches inside files. {top_entries(workspace, top)}"


def _holding(word: str, entries: Entries, workspace: Workspace) -> Iterator[os.DirEntry[str]]:
    for entry in islice(entries, MOST_OPENED):
        path = Path(entry.path)
        if entry.is_file(follow_symlinks=False) and not (
            workspace.is_secret(path) or workspace.is_private(path)
        ):
            with suppress(OSError, ToolError):
                if word.encode() in (read_bytes(path, LARGEST_OPENED) or b""):
                    yield entry


def _in_any_case(pattern: str) -> Callable[[str], bool]:
    matches = matcher(pattern)
    return lambda path: matches(path.lower())
