"""Drawing the sandbox's boundaries for one command in one workspace."""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from amos_tui.masking.secret_files import is_template
from amos_tui.sandbox.confinement import Confinement
from amos_tui.schema.changes import Coverage, Guard
from amos_tui.tools.git import run_git
from amos_tui.tools.git_setup import GitSetup
from amos_tui.tools.workspace import Workspace
from amos_tui.tools.worktree import MARKER

MOST_MOUNTS = 150  # of one kind; bubblewrap takes longer for each than for the one before
# In a `.git` that a command may write, these stay as they are, since they decide what git runs.
_RUNNABLE = (
    "hooks",
    "config",
    "config.worktree",
    "commondir",
    "gitdir",
    "modules",
    "worktrees",
    "rebase-merge",
    MARKER,
)


def for_reading(base: Confinement, workspace: Workspace, git: GitSetup) -> Confinement:
    """Let a command see the workspace and its repository, less what is blocked or AMOS's own. It blocks."""
    root, blocked = workspace.root, workspace.blocked().places("read")
    repository = [
        top for top in (git.top, *git.folders) if top and not Path.home().resolve().is_relative_to(top)
    ]
    hidden = [*base.hidden, *blocked, *(own for own in workspace.private if not root.is_relative_to(own))]
    # A rule such as `.env.*` also covers a committed template, which is not worth closing git for.
    if git.folders and _has_history(
        root,
        tuple(
            path
            for path in blocked
            if git.top and path.is_relative_to(git.top) and not is_template(path.name)
        ),
    ):
        hidden.append(git.folders[0] / "objects")  # or `git show` would print it
    return replace(base, readable=(*base.readable, *repository, root), writable=(), hidden=tuple(hidden))


def for_writing(
    reading: Confinement,
    also: Sequence[Path],
    workspace: Workspace,
    git: GitSetup,
    coverage: Coverage,
    *,
    opens_git: bool,
) -> tuple[Confinement, Guard]:
    """Let it also write the workspace, less what runs later, is blocked or is beyond undo. It blocks."""
    root = workspace.root
    protected = sorted(coverage.protected, key=lambda path: len(path.parts))[:MOST_MOUNTS]
    nested = [path for path in protected if path.name == ".git" and path.is_dir() and not path.is_symlink()]
    repositories = list(dict.fromkeys([*git.folders, *nested])) if opens_git else []
    parts = [folder / name for folder in repositories for name in _RUNNABLE]
    forbidden = [*workspace.blocked().places("write"), *reading.hidden]
    guarded = [
        *(path for path in (*protected, *git.protected) if path not in repositories),
        *parts,
        *forbidden,
    ]
    guarded += _fewer(coverage.precious, root)
    if any(map(root.is_relative_to, guarded)):
        return reading, Guard(read_only=(root,), absent=())
    writable = [path for path in (root, *repositories, *also) if path.exists()]
    writable = [path for path in writable if not any(map(path.is_relative_to, forbidden))]

    def within_reach(paths: Iterable[Path]) -> list[Path]:
        return [path for path in dict.fromkeys(paths) if any(map(path.is_relative_to, writable))]

    # A mount follows a link. The link itself is put back after the command, if it was changed.
    held = within_reach(Path(os.path.realpath(path)) for path in guarded if os.path.exists(path))  # noqa: PTH110
    held = [path for path in held if path not in writable]
    absent = within_reach(path for path in (*git.protected, *parts, *forbidden) if not os.path.lexists(path))
    around = [path for path in reading.readable if not any(map(path.is_relative_to, writable))]
    return (
        replace(
            reading,
            readable=(*around, *held),
            writable=tuple(writable),
            hidden=(*reading.hidden, *coverage.sockets),
        ),
        Guard(read_only=tuple(held), absent=tuple(absent), opens_git=bool(repositories)),
    )


def _fewer(paths: Sequence[Path], root: Path) -> list[Path]:
    """The paths or, if they are too many, the nearest folders that hold them."""
    depth = max((len(path.parts) for path in paths), default=0)
    while len(paths) > MOST_MOUNTS and depth > len(root.parts):
        depth -= 1
        paths = list({Path(*path.parts[:depth]) for path in paths})
    return list(paths)


@lru_cache(maxsize=16)
def _has_history(root: Path, paths: tuple[Path, ...]) -> bool:
    """Whether git may hold a version of one of these paths."""
    asked = ("--literal-pathspecs", "rev-list", "--max-count=1", "--all", "--", *map(str, paths))
    return bool(paths) and run_git(root, *asked, seconds=10) != b""
