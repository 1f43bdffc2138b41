"""Merging a worktree's work into its project, and removing the worktree.

A merge is worked out in git's object store, and the project then only moves forward to it. So a conflict, Esc or a
crash leaves no half-merged files on either side.
"""

import filecmp
from contextlib import suppress

from amos_tui.masking.secret_files import is_secret_path
from amos_tui.project.worktrees.carried import carried_files
from amos_tui.project.worktrees.git import GitError, commit_of, git, names
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import listed
from amos_tui.schema.values import Value
from amos_tui.tools.repository import branch_of, under_way
from amos_tui.tools.worktree import Worktree

_NO_SUCH_OPTION = 129
_PERSONAL = ("CLAUDE.local.md", "settings.local.json", "AGENTS.override.md")


class Unmerged(Value):
    """What a worktree holds that its project does not."""

    commits: int
    uncommitted: tuple[str, ...]
    outside_git: tuple[str, ...]  # ignored or private files and folders, which no merge takes along

    @property
    def has_work(self) -> bool:
        return bool(self.commits or self.uncommitted)


async def unmerged(tree: Worktree) -> Unmerged:
    carried, head = set(await carried_files(tree.project)), await commit_of(tree.project, "HEAD")
    status = await names(tree.top, "status", "--porcelain", "--no-renames", "--untracked-files=all")
    ignored = await names(tree.top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    apart = [entry[3:] for entry in status if entry.startswith("??") and _stays_out(entry[3:], carried)]
    for folder in [
        name for name in ignored if name.endswith("/") and any(c.startswith(name) for c in carried)
    ]:
        ignored.remove(folder)
        ignored += await names(tree.top, "ls-files", "--others", "--", f":(literal){folder}")
    return Unmerged(
        commits=int(await git(tree.top, "rev-list", "--count", "HEAD", "--not", head)),
        uncommitted=tuple(entry[3:] for entry in status if entry[3:] not in apart),
        outside_git=tuple(
            name
            for name in dict.fromkeys([*apart, *ignored])
            if not (name in carried and _is_as_copied(tree, name))
        ),
    )


async def merge(tree: Worktree, message: str) -> str:
    """Commit the worktree's changes and bring them into the project's branch. Returns its commit from before."""
    project, branch = tree.project, branch_of(tree.project)
    for place in (project, tree.top):
        if operations := under_way(place):
            raise UsageError(f"In {place}, {operations[0]} is under way. Finish it first.")
    await _commit(tree, message, as_user=True)
    ours, theirs = await commit_of(project, "HEAD"), await commit_of(tree.top, "HEAD")
    result = theirs
    if (await git(project, "merge-base", ours, theirs)).strip() not in (ours, theirs):
        merged = await _merged_tree(tree, ours, theirs, branch)
        title = f"Merge branch '{tree.branch}'"
        result = (
            await git(project, "commit-tree", merged, "-p", ours, "-p", theirs, "-m", title, as_user=True)
        ).strip()
    try:
        await to_completion(
            git(project, "merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--quiet", result)
        )
    except GitError as error:
        raise UsageError(f"Nothing was merged, and the work is safe on {tree.branch}. {error}") from None
    return ours


async def remove(tree: Worktree) -> str:
    """Delete the worktree and its branch. Returns a commit with all its work, which git keeps for some weeks."""
    await _commit(tree, f"Work discarded with the worktree {tree.name}", as_user=False)
    last = await commit_of(tree.top, "HEAD")
    on_its_branch = branch_of(tree.top) == tree.branch
    await git(tree.project, "worktree", "remove", "--force", str(tree.top))
    with suppress(GitError):  # with work that the user was not shown, it stays
        await git(tree.project, "branch", "-D" if on_its_branch else "-d", tree.branch)
    with suppress(OSError):  # it holds others
        tree.top.parent.rmdir()
    return last


async def _commit(tree: Worktree, message: str, *, as_user: bool) -> None:
    """Commit everything but the untracked files that stay out of git."""
    if not (await unmerged(tree)).uncommitted:
        return
    carried = set(await carried_files(tree.project))
    untracked = await names(tree.top, "ls-files", "--others", "--exclude-standard")
    spared = (f":(exclude,literal){name}" for name in untracked if _stays_out(name, carried))
    await git(
        tree.top,
        "add",
        "--all",
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
        given="\0".join([".", *spared]),
    )
    await git(tree.top, "commit", "--quiet", "--message", message, as_user=as_user)


async def _merged_tree(tree: Worktree, ours: str, theirs: str, branch: str) -> str:
    try:
        return (
            await names(
                tree.project, "merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs
            )
        )[0]
    except GitError as error:
        if error.code == _NO_SUCH_OPTION:
            raise UsageError(f"{branch} has moved on, and merging that needs git 2.38 or later.") from None
        if not (conflicts := error.output.split("\0")[1:-1]):
            raise
        raise UsageError(
            f"Nothing was merged, since both sides changed the same lines of {listed(conflicts)}. Both are as they "
            f"were. Ask the model to merge {branch} into this worktree and resolve that, then merge again."
        ) from None


def _stays_out(untracked: str, carried: set[str]) -> bool:
    """Whether only the user's own `git add` may commit this file: it was copied in, or is secret or personal."""
    return untracked in carried or is_secret_path(f"/{untracked}") or untracked.endswith(_PERSONAL)


def _is_as_copied(tree: Worktree, name: str) -> bool:
    with suppress(OSError):
        return filecmp.cmp(tree.top / name, tree.project / name, shallow=False)
    return (tree.top / name).is_symlink()
