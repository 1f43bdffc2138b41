"""Setting aside what a confined command made that would run later by itself.

The sandbox keeps such files read-only, but it cannot hold a path that does not exist yet.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from amos_tui.schema.changes import FileChange, Guard
from amos_tui.tools.git import run_git
from amos_tui.tools.protected import protected_part
from amos_tui.undo.versions import put

SUFFIX = ".not-approved"
# All that `git init` and `git clone` write, and a name to commit under.
_PLAIN_SETTING = re.compile(
    rb"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)"
    rb"|extensions\.(objectformat|refstorage)|user\.(name|email)|remote\..*\.(url|fetch)|branch\..*\.(remote|merge)"
)


def set_aside(
    root: Path, guard: Guard, changes: Sequence[FileChange], repositories: Sequence[Path]
) -> list[Path]:
    """Rename what a confined command planted, put back what that replaced, and return the paths. It blocks."""

    def could_write(path: Path) -> bool:
        return not any(map(path.is_relative_to, guard.read_only))

    planted = dict.fromkeys(path for path in guard.absent if os.path.lexists(path))
    for change in changes:
        part = protected_part(Path(change.path), root)
        only_folders = all(
            not version or version.kind == "folder" for version in (change.before, change.after)
        )
        if part and part.name != ".git" and not only_folders and could_write(Path(change.path)):
            planted[part] = None
    for repository in filter(could_write, repositories):
        planted |= dict.fromkeys(_runnable_parts(repository, root))
    before = {Path(change.path): change.before for change in reversed(changes)}
    for path in planted:
        if os.path.lexists(path):
            names = (path.with_name(f"{path.name}{SUFFIX}{n if n > 1 else ''}") for n in count(1))
            path.rename(next(name for name in names if not os.path.lexists(name)))
        if (old := before.get(path)) and old.content is not None:
            put(path, old)
    return list(planted)


def _runnable_parts(git: Path, root: Path) -> Iterator[Path]:
    """The parts of a new `.git` that could make git run a program. A plain `git init` leaves none."""
    if git.is_symlink() or git.is_file():
        yield git
        return
    yield from (
        git / name for name in ("commondir", "config.worktree", "modules") if os.path.lexists(git / name)
    )
    hooks = git / "hooks"
    if hooks.is_symlink() or (hooks.is_dir() and any(hook.suffix != ".sample" for hook in hooks.iterdir())):
        yield hooks
    if os.path.lexists(settings := git / "config"):
        names = run_git(Path("/"), "config", "--file", str(settings), "--list", "--name-only", workspace=root)
        if (
            settings.is_symlink()
            or names is None
            or not all(map(_PLAIN_SETTING.fullmatch, names.splitlines()))
        ):
            yield settings
