"""The files that a worktree gets from its project although git does not track them, such as `.env`."""

import os
import shutil
from pathlib import Path

from pathspec import GitIgnoreSpec

from amos_tui.config.files import read_text
from amos_tui.project.worktrees.git import names
from amos_tui.schema.errors import UsageError
from amos_tui.tools.worktree import Worktree

INCLUDE_FILE = ".worktreeinclude"
MOST_FILES = 20_000
_USUAL = (
    ".env .env.* .envrc AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md"
    f" .amos/ .agents/ .claude/ .codex/skills/ .mcp.json {INCLUDE_FILE}"
)


async def carried_files(project: Path) -> list[str]:
    """The project's untracked files that the usual patterns or its `.worktreeinclude` choose."""
    chosen = read_text(project / INCLUDE_FILE).splitlines() if (project / INCLUDE_FILE).is_file() else []
    patterns = [*_USUAL.split(), *chosen]
    try:
        spec = GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise UsageError(f"{project / INCLUDE_FILE} has a line that is no pattern: {error}.") from None
    # A folder that is untracked as a whole, such as node_modules, is opened only if a pattern names it.
    entries = await names(project, "ls-files", "--others", "--directory")
    opened = [
        f":(literal){entry}"
        for entry in entries
        if entry.endswith("/")
        and (spec.match_file(entry) or any(p.lstrip("/").startswith(entry) for p in patterns))
    ]
    entries += await names(project, "ls-files", "--others", "--", *opened) if opened else []
    files = [entry for entry in entries if not entry.endswith("/") and spec.match_file(entry)]
    if len(files) > MOST_FILES:
        raise UsageError(f"{project / INCLUDE_FILE} chooses over {MOST_FILES:,} files. Narrow it.")
    return files


def copy_in(tree: Worktree, files: list[str]) -> None:
    """Copy those that the worktree lacks. A link still leads where it did. It blocks."""
    for name in files:
        source, copy = tree.project / name, tree.top / name
        if not os.path.lexists(copy) and copy.resolve().is_relative_to(tree.top):
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink():
                leads_to = source.resolve()
                inside = leads_to.is_relative_to(tree.project)
                copy.symlink_to(os.path.relpath(leads_to, source.parent) if inside else leads_to)
            else:
                shutil.copy2(source, copy)
