"""Where Claude Code and Codex keep a user's own set-up, which AMOS reads in place."""

import os
from pathlib import Path


def claude_home() -> Path:
    return _home("CLAUDE_CONFIG_DIR", ".claude")


def codex_home() -> Path:
    return _home("CODEX_HOME", ".codex")


def shown(path: Path, root: Path) -> str:
    """A file's short name: from the workspace at `root`, or from `~` for one of the user's own."""
    home = Path.home().resolve()
    if path.is_relative_to(root) or not path.is_relative_to(home):
        return os.path.relpath(path, root)
    in_project = home in Path(os.path.commonpath([path, root])).parents
    return os.path.relpath(path, root) if in_project else f"~/{path.relative_to(home)}"


def _home(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual).expanduser().resolve()
