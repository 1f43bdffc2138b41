"""Running git for AMOS's own needs, guarded against settings that run programs.

A repository that came in an archive brings its own settings, and git runs the programs that they name.
"""

import os
import re
import subprocess
from pathlib import Path

from amos_tui.config.programs import find_program
from amos_tui.schema.values import Value

SECONDS = 2
# A repository's own settings must not turn a command that we ran unasked into one that runs code.
GUARDED_GIT = {
    "GIT_CONFIG_PARAMETERS": "'core.fsmonitor=false' 'core.hooksPath=/dev/null' 'safe.bareRepository=explicit'",
    "GIT_OPTIONAL_LOCKS": "0",
}
USERS_SCOPES = ("system", "global", "command")
_NAMING_PROGRAMS = re.compile(
    r"diff\.(external|.*\.(command|textconv))|filter\..*\.(clean|process)|gpg\.(.*\.)?program"
)
_LARGE_FILE_STORAGE = ("git-lfs clean -- %f", "git-lfs filter-process")


class Setting(Value):
    """One of git's settings, and where it was found."""

    scope: str
    origin: str  # such as `file:.git/config`
    name: str
    value: str


def run_git(
    folder: Path, *words: str, workspace: Path | None = None, given: bytes = b"", seconds: float = SECONDS
) -> bytes | None:
    """Run git in `folder` and return its output, or None if git is missing, fails or takes too long."""
    if not (git := find_program("git", workspace or folder)):
        return None
    try:
        return subprocess.run(
            [git, "-c", "color.status=false", "-c", "core.quotePath=false", *words],
            cwd=folder,
            env=os.environ | GUARDED_GIT,
            input=given,
            capture_output=True,
            timeout=seconds,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def settings_of(folder: Path, workspace: Path) -> list[Setting] | None:
    """Every setting in force in a folder, the weakest first. None if git cannot tell."""
    listing = ("config", "--list", "--show-scope", "--show-origin", "--null")
    if (output := run_git(folder, *listing, workspace=workspace, seconds=10)) is None:
        return None
    fields = os.fsdecode(output).split("\0")
    return [
        Setting(scope=scope, origin=origin, name=parts[0], value=parts[2] if parts[1] else "true")
        for scope, origin, setting in zip(fields[::3], fields[1::3], fields[2::3], strict=False)
        if (parts := setting.partition("\n"))
    ]


def names_programs(folder: Path, workspace: Path) -> bool:
    """Whether the repository's settings could make even git's `status`, `diff` or `log` run a program."""
    if (settings := settings_of(folder, workspace)) is None:
        return folder.is_dir() and find_program("git", workspace) is not None
    return any(
        each.scope not in USERS_SCOPES
        and _NAMING_PROGRAMS.fullmatch(each.name)
        and each.value not in _LARGE_FILE_STORAGE
        for each in settings
    )
