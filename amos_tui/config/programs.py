"""Finding the programs that AMOS itself runs."""

import os
import shutil
from functools import lru_cache
from pathlib import Path


def find_program(name: str, workspace: Path) -> str | None:
    """Look a program up on the PATH, but not in the workspace, where a confined command could plant one.

    A workspace that is the home folder or above it is no place to pass over: nothing is confined there.
    """
    return shutil.which(name, path=_search_path(os.environ.get("PATH", os.defpath), workspace, Path.home()))


@lru_cache(maxsize=16)
def _search_path(path: str, workspace: Path, home: Path) -> str:
    if home.resolve().is_relative_to(workspace):
        return path
    folders = (Path(folder) for folder in path.split(os.pathsep))
    return os.pathsep.join(
        str(f) for f in folders if f.is_absolute() and not f.resolve().is_relative_to(workspace)
    )
