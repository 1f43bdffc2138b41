"""Finding the file that a model meant, when the path that it gave does not exist."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath
from typing import Annotated

from pydantic import Field

from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Value
from amos_tui.tools.editing.line_keys import line_key
from amos_tui.tools.listing import walk
from amos_tui.tools.path_needs import file_path
from amos_tui.tools.tool import ToolContext
from amos_tui.tools.workspace import Workspace

RELATIVE = "Paths are relative to the workspace."
MOST_SEARCHED, MOST_SUGGESTED, MOST_LISTED = 50_000, 3, 12
FilePath = Annotated[str, Field(description="Relative path, such as README.md")]
FolderPath = Annotated[str, Field(description="Relative folder. Default: .")]


class Located(Value):
    """The path that a tool's argument was resolved to."""

    path: Path
    name: str  # as it is shown
    given: str  # a spelling that leads to `path`
    note: str = ""  # for the model, if this is not the path that it wrote


def locate(context: ToolContext, given: str, *, reading: bool = False) -> Located:
    """Resolve `given` to an existing file or folder, or raise ToolError with the likely ones.

    It blocks only if the path is wrong. A read also goes ahead when the path merely has a made-up root before
    it, as in `/home/user/notes.txt`.
    """
    workspace = context.workspace
    path = file_path(workspace, given)
    if os.path.exists(path):  # noqa: PTH110
        return Located(path=path, name=workspace.show(path), given=given)
    if os.path.lexists(path):
        raise ToolError(f"{given} is a link that leads nowhere.")
    meant = _look_alike(path) or (_without_made_up_root(workspace, path) if reading else None)
    if meant and context.by_model:
        return _instead(workspace, given, meant)
    raise ToolError(f"{given} does not exist. {_advice(workspace, path)}")


def locate_new(context: ToolContext, given: str) -> Located:
    """Where a file is to be written, whether or not it exists."""
    workspace = context.workspace
    path = file_path(workspace, given)
    if context.by_model and not os.path.lexists(path):
        if twin := _look_alike(path):
            return _instead(workspace, given, twin)
        if _has_made_up_root(workspace, path):
            raise ToolError(
                f"The folder {path.parent} does not exist, and is outside the workspace. {RELATIVE} "
                f"Did you mean {_likely_new(workspace, path)}? If not, make the folder first."
            )
    return Located(path=path, name=workspace.show(path), given=given)


def top_entries(workspace: Workspace, folder: Path) -> str:
    """A sentence that names what a folder holds."""
    entries = list(islice(workspace.blocked().readable(walk(folder, workspace.root, 1)), MOST_LISTED + 1))
    names = [entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries[:MOST_LISTED]]
    where = "The workspace" if folder == workspace.root else workspace.show(folder)
    more = " and more" * (len(entries) > MOST_LISTED)
    return f"{where} holds: {', '.join(names)}{more}" if names else f"{where} is empty."


def _instead(workspace: Workspace, given: str, meant: Path) -> Located:
    path = file_path(workspace, str(meant))
    name = workspace.show(path)
    return Located(path=path, name=name, given=str(meant), note=f"[{given} was taken to mean {name}]")


def _look_alike(path: Path) -> Path | None:
    """The one path that differs only in kinds of space, quotes, dashes or Unicode form."""
    found = Path(path.anchor)
    for part in path.parts[1:]:
        if not os.path.lexists(found / part):
            twins = []
            with suppress(OSError):
                twins = [name for name in os.listdir(found) if line_key(name) == line_key(part)]  # noqa: PTH208
            if len(twins) != 1:
                return None
            part = twins[0]
        found /= part
    return found


def _has_made_up_root(workspace: Workspace, path: Path) -> bool:
    """Whether the path is outside the workspace, in a missing folder where nobody would make one."""
    usual = (workspace.root.parent, Path.home(), Path(tempfile.gettempdir()), Path("/tmp"))
    roomy = any(path.is_relative_to(folder.resolve()) for folder in usual if folder != Path("/"))
    return not (workspace.holds(path) or roomy or os.path.isdir(path.parent))  # noqa: PTH112


def _without_made_up_root(workspace: Workspace, path: Path) -> Path | None:
    if workspace.holds(path) or (len(path.parts) > 2 and not _has_made_up_root(workspace, path)):
        return None
    found = [tail for tail in _tails(workspace, path) if os.path.exists(tail)]  # noqa: PTH110
    return found[0] if len(found) == 1 else None


def _likely_new(workspace: Workspace, path: Path) -> str:
    return workspace.show(next(tail for tail in _tails(workspace, path) if os.path.isdir(tail.parent)))  # noqa: PTH112


def _tails(workspace: Workspace, path: Path) -> Iterator[Path]:
    """Each ending of `path` as a path in the workspace, longest first."""
    return (workspace.root.joinpath(*path.parts[start:]) for start in range(1, len(path.parts)))


def _advice(workspace: Workspace, path: Path) -> str:
    relative = "" if workspace.holds(path) else f"{RELATIVE} "
    if likely := _likely(workspace, path):
        return f"{relative}Did you mean {' or '.join(likely)}?"
    inside = (folder for folder in path.parents if workspace.holds(folder) and os.path.isdir(folder))  # noqa: PTH112
    return relative + top_entries(workspace, next(inside, workspace.root))


def _likely(workspace: Workspace, path: Path) -> Sequence[str]:
    """Workspace paths that may have been meant, the most similar path first.

    They have the same name or, if none does, a similar one.
    """
    from rapidfuzz import fuzz, process

    start = len(str(workspace.root).rstrip("/")) + 1
    entries = list(islice(workspace.blocked().readable(walk(workspace.root, workspace.root)), MOST_SEARCHED))
    names = [entry.name.lower() for entry in entries]
    wanted = path.name.lower().rpartition("\\")[2]
    found = [n for n, name in enumerate(names) if name == wanted]
    if not found:
        stem = PurePath(wanted).stem
        found = [n for n, name in enumerate(names) if name.rpartition(".")[0] == stem or name == stem]
        found += [n for *_, n in process.extract(wanted, names, scorer=fuzz.ratio, score_cutoff=80, limit=20)]
    paths, shown = dict.fromkeys(entries[n].path[start:] for n in found), workspace.show(path)
    return sorted(paths, key=lambda other: -fuzz.ratio(other, shown))[:MOST_SUGGESTED]
