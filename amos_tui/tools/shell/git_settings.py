"""Guarding against git settings that run programs.

A repository that came in an archive brings its own settings, and git runs the programs that they name.
"""

import subprocess
from pathlib import Path

_NAMING_PROGRAMS = (
    r"^(diff\.(external|.*\.(command|textconv))|filter\..*\.(clean|process)|gpg\.(.*\.)?program)$"
)
# A repository's own settings must not turn a command that we ran unasked into one that runs code.
GUARDED_GIT = {
    "GIT_CONFIG_PARAMETERS": "'core.fsmonitor=false' 'core.hooksPath=/dev/null' 'safe.bareRepository=explicit'",
    "GIT_OPTIONAL_LOCKS": "0",
}
_OWN_SCOPES = ("system", "global", "command")
_LARGE_FILE_STORAGE = ("git-lfs clean -- %f", "git-lfs filter-process")


def names_programs(folder: Path) -> bool:
    """Whether the repository's settings could make even git's `status`, `diff` or `log` run a program."""
    command = ["git", "config", "--show-scope", "--null", "--get-regexp", _NAMING_PROGRAMS]
    try:
        found = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=10, check=False)
    except OSError:  # no git, or no such folder
        return False
    except subprocess.TimeoutExpired:
        return True
    fields = found.stdout.decode(errors="replace").split("\0")
    return found.returncode > 1 or any(
        scope not in _OWN_SCOPES and setting.partition("\n")[2] not in _LARGE_FILE_STORAGE
        for scope, setting in zip(fields[::2], fields[1::2], strict=False)
    )
