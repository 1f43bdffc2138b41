"""Where a workspace's repository keeps its data, and which other files decide what git runs."""

import os
import re
from pathlib import Path

from amos_tui.schema.values import Value
from amos_tui.tools.git import Setting, run_git, settings_of
from amos_tui.tools.repository import repository_top

_INCLUDE = re.compile(r"include(if\..*)?\.path")
_FOR_SIGNING_IN = re.compile(r"^(credential|http|url|sendemail|imap)\.|token|passw|secret")
_Stamp = tuple[object, ...]


class GitSetup(Value):
    """What the sandbox must know of git in one workspace."""

    top: Path | None = None
    folders: tuple[Path, ...] = ()  # its `.git`, and for a worktree the main one before it
    protected: tuple[Path, ...] = ()  # hooks and included settings, wherever they are, and existing or not
    users_settings: str = ""  # the user's global ones as a file's text, without those that may hold a login
    sources: tuple[Path, ...] = ()  # all this holds until one of these changes


_known: dict[Path, tuple[_Stamp, GitSetup]] = {}


def git_setup(root: Path) -> GitSetup:
    """Asks git, and so blocks, only when its settings have changed."""
    top = repository_top(root)
    if not (known := _known.get(root)) or known[0] != _stamp(top, known[1]):
        setup = _read(root, top)
        known = _known[root] = _stamp(top, setup), setup
    return known[1]


def _stamp(top: Path | None, setup: GitSetup) -> _Stamp:
    return top, *(os.path.getctime(path) if os.path.exists(path) else None for path in setup.sources)  # noqa: PTH110, PTH205


def _read(root: Path, top: Path | None) -> GitSetup:
    found = os.fsdecode(run_git(root, "rev-parse", "--git-common-dir", "--git-dir") or b"") if top else ""
    named = [root / line for line in found.splitlines()] or ([top / ".git"] if top else [])
    folders = tuple(dict.fromkeys(folder.resolve() for folder in named))
    settings, base = settings_of(root, root) or [], top or root

    def file_of(setting: Setting) -> Path:
        return base / setting.origin.removeprefix("file:")

    def place(folder: Path, given: str) -> Path:
        return Path(os.path.realpath(folder / os.path.expanduser(given)))  # noqa: PTH111

    included = [place(file_of(each).parent, each.value) for each in settings if _INCLUDE.fullmatch(each.name)]
    hooks = [place(base, each.value) for each in settings if each.name == "core.hookspath" and each.value]
    hooks += [folder / "hooks" for folder in folders]
    linked = [
        place(hook, "")
        for folder in hooks
        if folder.is_dir()
        for hook in folder.glob("*")
        if hook.is_symlink()
    ]
    own = [each for each in settings if each.scope == "global" and not _INCLUDE.fullmatch(each.name)]
    sources = [
        Path.home() / ".gitconfig",
        *(folder / "config" for folder in folders),
        *map(file_of, settings),
    ]
    return GitSetup(
        top=top,
        folders=folders,
        protected=tuple(
            path for path in (*included, *hooks, *linked, *folders) if not root.is_relative_to(path)
        ),
        users_settings="".join(_as_text(each) for each in own if not _FOR_SIGNING_IN.search(each.name)),
        sources=tuple(dict.fromkeys([*sources, *included, *hooks])),
    )


def _as_text(setting: Setting) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n") + '"'

    section, _, rest = setting.name.partition(".")
    subsection, dot, key = rest.rpartition(".")
    return f"[{section}{f' {quoted(subsection)}' * bool(dot)}]\n{key} = {quoted(setting.value)}\n"
