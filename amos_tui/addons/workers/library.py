"""Finding workers: in the workspace, in the user's folder, and among those that we ship."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from amos_tui.addons.workers.format.file import InvalidWorkerError, Worker, load, path_of
from amos_tui.schema.discovery import shipped

MOST_FILES = 500


def files_in(folder: Path) -> list[Path]:
    return sorted(islice(folder.glob("*.[aA][gG][eE][nN][tT]"), MOST_FILES))


def workers_in(folder: Path) -> list[Worker]:
    """The valid workers in `folder`. Invalid files are skipped."""
    found = []
    for path in files_in(folder):
        with suppress(InvalidWorkerError):
            found.append(load(path))
    return found


def known_files(workspace: Path, config: Path) -> Iterator[Path]:
    for folder in (
        workspace,
        workspace / "workers",
        workspace / ".amos/workers",
        config / "workers",
        shipped("data", "workers"),
    ):
        yield from files_in(folder)


def find(given: str, workspace: Path, config: Path) -> Worker:
    """Load a worker by its path, or by its file's name with or without the extension."""
    path = workspace / path_of(os.path.expanduser(given))  # noqa: PTH111 (Path raises for an unknown user)
    named = (known for known in known_files(workspace, config) if given in (known.stem, known.name))
    return load(path if path.is_file() else next(named, path))
