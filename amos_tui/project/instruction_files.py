"""Reading the AGENTS.md, or else the CLAUDE.md, of each folder down to the workspace."""

import os
from pathlib import Path

from amos_tui.config.files import read_text
from amos_tui.project.places import checked, repository_root, up_the_tree
from amos_tui.schema.errors import ConfigError
from amos_tui.tools.workspace import Workspace

NAMES = ("AGENTS.md", "agents.md", "Agents.md", "CLAUDE.md", "claude.md")


def read_instruction_files(workspace: Workspace, config_folder: Path) -> tuple[dict[str, str], list[str]]:
    """The text of each instruction file by a short name, and any problems.

    The user's own file comes first, and the one nearest to the workspace last.
    """
    texts: dict[str, str] = {}
    problems: list[str] = []
    repository = repository_root(workspace.root)
    for folder in dict.fromkeys([config_folder, *up_the_tree(workspace.root)]):
        own = folder == config_folder != workspace.root  # which may be a link into the user's dotfiles
        for path in filter(os.path.lexists, (folder / name for name in NAMES)):
            try:
                text = read_text(checked(path, workspace, None if own else repository or folder)).strip()
            except ConfigError as error:
                problems.append(str(error))
                continue
            if text and text not in texts.values():
                texts[f"your {path.name}" if own else os.path.relpath(path, workspace.root)] = text
            if text:
                break
    return texts, problems
