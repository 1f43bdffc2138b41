"""Telling that a folder is in a git worktree that AMOS made, and of which project."""

import os
from contextlib import suppress
from pathlib import Path

from amos_tui.schema.values import Value
from amos_tui.tools.repository import git_folder, repository_top

MARKER = "amos-project"  # in the worktree's own git folder; it holds the project's path
BRANCH_PREFIX = "amos/"


class Worktree(Value):
    """A second checkout of a project, on a branch of its own."""

    top: Path
    project: Path  # the top of the checkout that it was made from, and is merged into

    @property
    def name(self) -> str:
        return self.top.name

    @property
    def branch(self) -> str:
        return BRANCH_PREFIX + self.name


def worktree_at(folder: Path) -> Worktree | None:
    """The worktree of ours that holds `folder`.

    It gets its project's trust and grants, so the project's own repository must vouch for it.
    """
    with suppress(OSError, ValueError):  # it is none of ours
        if (top := repository_top(folder)) and (top / ".git").is_file():
            own = git_folder(top)
            project, listed = (
                Path(os.fsdecode((own / name).read_bytes().strip())) for name in (MARKER, "gitdir")
            )
            theirs = git_folder(project)
            vouched = theirs.parent if theirs.parent.name == "worktrees" else theirs / "worktrees"
            if own.parent == vouched and (own / listed).resolve() == top / ".git":
                return Worktree(top=top, project=project)
    return None
