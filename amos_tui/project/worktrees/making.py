"""Finding a project's worktrees, and making one."""

import asyncio
import os
import re
from pathlib import Path

from amos_tui.project.worktrees.carried import carried_files, copy_in
from amos_tui.project.worktrees.git import commit_of, git, names
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import listed, plural
from amos_tui.tools.repository import git_folder, repository_top
from amos_tui.tools.worktree import MARKER, Worktree, worktree_at

_NAME = re.compile(r"(?!.*\.\.)\w[\w.-]{0,63}(?<!\.)(?<!\.lock)")


def project_top(folder: Path) -> Path:
    """The checkout from which the worktrees of `folder` are made."""
    if not (top := tree.project if (tree := worktree_at(folder)) else repository_top(folder)):
        raise UsageError(f"A worktree needs a git repository, and {folder} is in none. `git init` makes one.")
    return top


async def worktrees_of(project: Path) -> dict[str, Worktree]:
    lines = (await git(project, "worktree", "list", "--porcelain")).split("\n")
    found = (
        worktree_at(Path(line.removeprefix("worktree "))) for line in lines if line.startswith("worktree ")
    )
    return {tree.name: tree for tree in found if tree and tree.project == project}


async def enter(folder: Path, name: str, place: str) -> tuple[Path, bool, str]:
    """The counterpart of `folder` in the worktree of this name, whether that was made just now, and words on it."""
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a worktree. Use up to 64 letters, digits, - and _.")
    project = project_top(folder)
    below = folder.relative_to(repository_top(folder) or project)
    if old := (await worktrees_of(project)).get(name):
        tree = old
        news = f"In the worktree {tree.top}, as it was left."
    else:
        home = project / Path(place).expanduser() / project.name if place else Path(f"{project}.worktrees")
        tree = Worktree(top=home.resolve() / name, project=project)
        news = await to_completion(_make(tree))
    (tree.top / below).mkdir(parents=True, exist_ok=True)
    return tree.top / below, not old, f"{news} /worktree merges, keeps or discards its work."


async def _make(tree: Worktree) -> str:
    project = tree.project
    if not await commit_of(project, "HEAD"):
        raise UsageError("A worktree starts from the last commit, and this repository has none yet.")
    if os.path.lexists(tree.top):
        raise UsageError(f"{tree.top} exists, and is not a worktree of AMOS's. Choose another name.")
    files = await carried_files(project)
    try:
        tree.top.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot make {tree.top.parent}: {error.strerror}. Set worktrees.folder to a place that you can write."
        ) from None
    if old := await commit_of(
        project, f"refs/heads/{tree.branch}"
    ):  # its folder may have been deleted by hand
        await git(project, "worktree", "add", "--force", str(tree.top), tree.branch)
    else:
        await git(project, "worktree", "add", "--no-track", "-b", tree.branch, str(tree.top), "HEAD")
    try:
        (git_folder(tree.top) / MARKER).write_bytes(os.fsencode(project))
        await asyncio.to_thread(copy_in, tree, files)
    except OSError as error:
        raise UsageError(
            f"The worktree {tree.top} is made, but {error.filename}: {error.strerror}."
        ) from None
    behind = await names(project, "diff", "--name-only", "HEAD")
    facts = [
        f"Made the worktree {tree.top}, on the {'old' if old else 'new'} branch {tree.branch}.",
        f"Copied into it: {listed(files)}." if files else "",
        f"Your uncommitted changes to {plural(len(behind), 'file')} are not in it." if behind else "",
    ]
    return " ".join(filter(None, facts))
