"""How much of a workspace undo covers. Paths and names are bytes here, as the walk has them."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from amos_tui.schema.errors import AmosError
from amos_tui.tools.disk import MAX_FILE_BYTES

MAX_LOG_BYTES = 1_000_000  # a log changes at every step, and would be stored each time
MAX_PATHS = 500_000
MAX_DEPTH = 100
MAX_CREATED_BYTES = 200_000_000  # of new files, stored for one step
# How many files, and how many bytes, may be copied because git does not hold them.
WORKSPACE_COPIES = (200_000, 1_000_000_000)
FOLDER_COPIES = (50_000, 250_000_000)  # for each folder in which git tracks nothing
OUTPUT_COPIES = (2000, 20_000_000)  # for such a folder that a build fills

# Why something is not covered: nothing would make it again, a build or an install would, or it is a mere cache.
Gap = Literal["precious", "rebuildable", "cache"]
_CACHES = frozenset(
    b"__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .parcel-cache .turbo".split()
)
_INSTALLED = frozenset(b"node_modules .venv .tox .nox .gradle .terraform .pixi .yarn".split())
_OTHER_HISTORIES = frozenset(b".git .hg .svn .jj".split())
_OUTPUTS = frozenset(
    b"build _build .build dist out target obj bin vendor Pods deps coverage htmlcov tmp log logs"
    b" .cache .next .nuxt .svelte-kit .angular .dart_tool".split()
)


class TooLargeError(AmosError):
    """The workspace is more than undo can follow."""


def unsuitable(root: Path, private: Collection[Path]) -> str:
    """Why undo cannot follow commands in this workspace, as far as its path tells, or ""."""
    if Path.home().resolve().is_relative_to(root):
        return "the workspace holds your whole home folder"
    return "the workspace is AMOS's own folder" if root in private else ""


def size_limit(name: bytes) -> int:
    return MAX_LOG_BYTES if name.endswith(b".log") else MAX_FILE_BYTES


def gap_by_name(name: bytes) -> Gap | None:
    """Why a folder of this name, in which git tracks nothing, is never walked."""
    if name in _OTHER_HISTORIES:
        return "precious"
    return "cache" if name in _CACHES else "rebuildable" if name in _INSTALLED else None


def gap_by_content(names: Collection[bytes]) -> Gap | None:
    """The same for a folder that says what it is: a virtual environment, or a cache such as cargo's `target`."""
    return "rebuildable" if b"pyvenv.cfg" in names else "cache" if b"CACHEDIR.TAG" in names else None


def is_output(name: bytes) -> bool:
    return name in _OUTPUTS or name.startswith(b"cmake-build-")


def gap_by_size(path: bytes) -> Gap:
    """What a file or folder that is too large counts as."""
    made = path.endswith(b".log") or any(map(is_output, path.split(b"/")))
    return "rebuildable" if made else "precious"
