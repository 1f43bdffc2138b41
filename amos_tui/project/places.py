"""Where a project's files are looked for, and which of them may be read."""

import os
import stat
from pathlib import Path

from amos_tui.config.looks import is_there, look_at
from amos_tui.schema.errors import ConfigError
from amos_tui.tools.workspace import Workspace

MAX_DEPTH, MAX_FOLDERS = 4, 200


def repository_root(folder: Path) -> Path | None:
    """The root of the git repository that holds `folder`, or None.

    A `.git` further up does not count if it is in the home folder, in a shared one such as /tmp, or in
    someone else's.
    """
    if not folder.is_dir():
        return None
    owner, home = folder.stat().st_uid, Path.home().resolve()
    for place in (folder, *folder.parents):
        about = place.stat()
        if place != folder and (place == home or about.st_mode & stat.S_ISVTX or about.st_uid != owner):
            break
        if is_there(place / ".git"):
            return place
    return None


def up_the_tree(folder: Path) -> list[Path]:
    """`folder` and its parents, outermost first.

    They start at the repository's root or, outside a repository, at the topmost folder that the user owns.
    """
    root, found = repository_root(folder), [folder]
    for parent in folder.parents:
        if found[-1] == root or not (root or _is_own(parent)):
            break
        found.append(parent)
    return found[::-1]


def checked(path: Path, workspace: Workspace, within: Path | None) -> Path:
    """`path`, if links do not lead it to a secret or out of `within`. Raises ConfigError."""
    look_at(path)
    real = Path(os.path.realpath(path))
    if within and not real.is_relative_to(within):
        raise ConfigError(f"{path} is a link to a file outside {within}, so it is not read.")
    linked = real != path
    if workspace.is_secret(real) or (linked and (workspace.is_private(real) or ".git" in real.parts)):
        raise ConfigError(f"{path} leads to a file that may hold secrets, so it is not read.")
    if rule := workspace.blocked().rule_against("read", real):
        raise ConfigError(f"{path} is blocked by {rule}, so it is not read.")
    return path


def markdown_below(folder: Path) -> list[str]:
    """The Markdown files in a folder and its subfolders, down to `MAX_DEPTH`, since links may go in a circle."""
    found, level = list[str](), [str(folder)]
    for _ in range(MAX_DEPTH):
        paths = [
            f"{place}/{name}" for place in level[:MAX_FOLDERS] for name in names_in(place) if name[0] != "_"
        ]
        found += [path for path in paths if path[-3:].lower() == ".md"]
        level = [path for path in paths if path[-3:].lower() != ".md"]
    return found


def files_in(folder: Path, suffix: str) -> list[Path]:
    """The folder's files with this suffix, except hidden ones and those whose name starts with `_`."""
    return [path for path in entries(folder) if path.suffix.lower() == suffix and path.name[0] != "_"]


def entries(folder: Path) -> list[Path]:
    return [folder / name for name in names_in(folder)]


def names_in(folder: Path | str) -> list[str]:
    """The names in a folder, sorted, without hidden ones. A missing folder has none."""
    look_at(folder)
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise ConfigError(f"Cannot read {folder}: {error.strerror}.") from error


def _is_own(folder: Path) -> bool:
    """Whether the folder is the user's and not world-writable, so nobody else can have put a file there."""
    return (
        folder.is_dir()
        and (about := folder.stat()).st_uid == os.getuid()
        and not about.st_mode & stat.S_IWOTH
    )
