"""Facts about the git repository that a folder is in."""

import os
from functools import lru_cache
from pathlib import Path

from amos_tui.schema.text import one_line, plural
from amos_tui.tools.git import names_programs, run_git

MOST_NAMED = 10
_UNDER_WAY = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "BISECT_LOG": "a bisect",
}


def repository_top(folder: Path) -> Path | None:
    """The top of the git repository that holds `folder`.

    An empty `.git` folder, such as Codex's sandbox leaves in /tmp, makes no repository.
    """
    marks = (top / ".git" for top in (folder, *folder.parents))
    return next((git.parent for git in marks if os.path.isfile(git) or os.path.lexists(git / "HEAD")), None)  # noqa: PTH113


def git_folder(top: Path) -> Path:
    """Where git keeps a checkout's own state. In a worktree or a submodule, `.git` is a file that names it."""
    try:
        named = (top / ".git").read_bytes().removeprefix(b"gitdir:").strip()
    except OSError:
        return top / ".git"
    return Path(os.path.realpath(top / os.fsdecode(named.replace(b"\0", b""))))


def branch_of(folder: Path) -> str:
    """The branch that is checked out, or the start of the commit's id, or nothing outside a repository."""
    try:
        head = (
            (git_folder(top) / "HEAD").read_text("utf-8", "replace")
            if (top := repository_top(folder))
            else ""
        )
    except OSError:
        return ""
    return head.strip().removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:7]


@lru_cache(maxsize=16)
def exclude_files(top: Path) -> tuple[Path, ...]:
    """The files of ignore rules that hold for a whole repository beside its `.gitignore`s, weakest first."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    named = _git(top, "config", "--path", "core.excludesFile").strip()
    own = (_git(top, "rev-parse", "--git-path", "info/exclude") or ".git/info/exclude").strip()
    return top / (named or usual), top / own


def under_way(top: Path) -> list[str]:
    """The operations that git has begun and not finished, such as "a merge"."""
    own = git_folder(top)
    return list(dict.fromkeys(what for name, what in _UNDER_WAY.items() if (own / name).exists()))


def git_state(folder: Path) -> str:
    """A line for the model: the branch, any operation under way, and what is not committed. It blocks."""
    if not (top := repository_top(folder)):
        return "It is not a git repository."
    status = (
        None
        if names_programs(folder, folder)
        else _git(folder, "status", "--short", "--branch", "--ignore-submodules", ".")
    )
    if not status:
        return "It is a git repository, whose state was not checked."
    branch, *changes = status.splitlines()
    operations = "".join(f", {what} is under way" for what in under_way(top))
    named = ", ".join(one_line(change, 80) for change in changes[:MOST_NAMED])
    more = f" and {plural(len(changes) - MOST_NAMED, 'other')}" * (len(changes) > MOST_NAMED)
    uncommitted = f"uncommitted: {named}{more}" if changes else "nothing uncommitted"
    return (
        f"Git, when last checked: branch {one_line(branch.removeprefix('## '))}{operations}; {uncommitted}."
    )


def head_version(folder: Path) -> object:
    """A cheap value that changes after a commit, a merge or a change of branch."""
    top = repository_top(folder)
    own = git_folder(top) if top else None
    marks = (own / name for name in ("HEAD", "logs/HEAD", "MERGE_HEAD")) if own else ()
    return top, [os.path.getmtime(mark) for mark in marks if os.path.exists(mark)]  # noqa: PTH110, PTH204


def _git(folder: Path, *words: str) -> str:
    return os.fsdecode(run_git(folder, *words) or b"")
