"""The user's own folder inside a temporary folder that everyone shares."""

import os
import stat
from pathlib import Path


def own_folder(shared: Path) -> Path:
    """Where it is, or will be."""
    return shared.resolve() / f"amos-{os.getuid()}"


def is_private(own: Path) -> bool:
    """Whether it exists, and is the user's alone. Anyone could have made a folder of that name."""
    return os.path.lexists(own) and (own.lstat().st_uid, own.lstat().st_mode & ~stat.S_ISGID) == (
        os.getuid(),
        stat.S_IFDIR | 0o700,
    )


def make_private(own: Path) -> None:
    """Make it if need be. Raises OSError if it is someone else's."""
    own.mkdir(mode=0o700, exist_ok=True)
    if not is_private(own):
        raise PermissionError(
            f"{own} is not yours alone, so it cannot hold temporary files. Remove it, or set TMPDIR"
        )
