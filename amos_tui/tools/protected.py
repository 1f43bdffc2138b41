"""The names of files and folders whose content runs later by itself, and so is never written unasked."""

from pathlib import Path

_NAMES = (
    ".amos .mcp.json"
    # git, and what its hooks run
    " .git .gitconfig .husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml"
    # other agents
    " .claude .claude.json .codex .cursor .gemini .opencode opencode.json opencode.jsonc .aider.conf.yml"
    " .windsurf .continue .roo .kiro .pi .vibe .agents"
    # editors
    " .vscode .idea .zed .devcontainer .devcontainer.json .nvim.lua .nvimrc .exrc .dir-locals.el"
    # shells
    " .envrc .profile .bashrc .bash_profile .bash_login .bash_logout .zshrc .zshenv .zprofile .zlogin"
)
PROTECTED_NAMES = frozenset(_NAMES.split())
PROTECTED_SUFFIX = ".code-workspace"


def protected_part(path: Path, root: Path) -> Path | None:
    """The outermost protected file or folder that `path` is, or is in, below `root`."""
    for name in path.relative_to(root).parts:
        root /= name
        if name.lower() in PROTECTED_NAMES or name.lower().endswith(PROTECTED_SUFFIX):
            return root
    return None
