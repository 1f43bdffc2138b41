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


@lru_cache(maxsize=16)
def exclude_files(top: Path) -> tuple[Path, ...]:
    """The files of ignore rules that hold for a whole repository beside its `.gitignore`s, weakest first."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    named = _git(top, "config", "--path", "core.excludesFile").strip()
    own = (_git(top, "rev-parse", "--git-path", "info/exclude") or ".git/info/exclude").strip()
    return top / (named or usual), top / own


def git_state(folder: Path) -> str:
    """A line for the model: the branch, any operation under way, and what is not committed. It blocks."""
    if not repository_top(folder):
        return "It is not a git repository."
    status = (
        None
        if names_programs(folder, folder)
        else _git(folder, "status", "--short", "--branch", "--ignore-submodules", ".")
    )
    if not status:
        return "It is a git repository, whose state was not checked."
    branch, *changes = status.splitlines()
    own = Path(folder, (_git(folder, "rev-parse", "--git-dir") or ".git").strip())
    operations = dict.fromkeys(what for name, what in _UNDER_WAY.items() if (own / name).exists())
    under_way = "".join(f", {what} is under way" for what in operations)
    named = ", ".join(one_line(change, 80) for change in changes[:MOST_NAMED])
    more = f" and {plural(len(changes) - MOST_NAMED, 'other')}" * (len(changes) > MOST_NAMED)
    uncommitted = f"uncommitted: {named}{more}" if changes else "nothing uncommitted"
    return f"Git, when last checked: branch {one_line(branch.removeprefix('## '))}{under_way}; {uncommitted}."


def head_version(folder: Path) -> object:
    """A cheap value that changes after a commit, a merge or a change of branch."""
    top = repository_top(folder)
    marks = (top / ".git" / name for name in ("HEAD", "logs/HEAD", "MERGE_HEAD")) if top else ()
    return top, [os.path.getmtime(mark) for mark in marks if os.path.exists(mark)]  # noqa: PTH110, PTH204


def _git(folder: Path, *words: str) -> str:
    return os.fsdecode(run_git(folder, *words) or b"")
