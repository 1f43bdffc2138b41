"""Which local files a transfer may read and write."""

import os
from pathlib import Path, PurePath

from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import short_size
from amos_tui.tools.workspace import Workspace

MAX_TRANSFER_BYTES = 200_000_000


def read_for_upload(workspace: Workspace, given: str, secrets: Secrets) -> bytes:
    path = _inside(workspace, given)
    if workspace.is_secret(path):
        raise UsageError(f"{given} may hold secrets, so it is not uploaded.")
    try:
        if not path.is_file():
            raise UsageError(f"{given} is not a file.")
        check_size(given, path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {given}: {error.strerror}.") from None
    if secrets.mask_bytes(data) != data:
        raise UsageError(f"{given} holds one of your keys or secrets, so it is not uploaded.")
    return data


def place_for_download(workspace: Workspace, given: str) -> Path:
    path = _inside(workspace, given)
    if workspace.is_protected(path):
        raise UsageError(f"A file at {given} could make AMOS or git run code. Choose another place.")
    if os.path.lexists(path):
        raise UsageError(f"{given} exists already, and a download never overwrites. Choose another name.")
    return path


def write_download(path: Path, data: bytes) -> None:
    created = False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:  # also refuses a file or link that has appeared since the check
            created = True
            file.write(data)
    except OSError as error:
        if created:
            path.unlink()
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def check_name(name: str) -> str:
    if name in ("", ".", "..") or set(name) & set("/\\") or not name.isprintable():
        raise UsageError(f"{name} is not a plain file name.")
    return name


def check_size(name: str, size: int) -> None:
    if size > MAX_TRANSFER_BYTES:
        raise UsageError(
            f"{name} has {short_size(size)}. A transfer takes {short_size(MAX_TRANSFER_BYTES)} at most."
        )


def _inside(workspace: Workspace, given: str) -> Path:
    if "://" in given or "\0" in given:
        raise UsageError(f"{given} is not a path. Transfers take files in the workspace, not addresses.")
    path = workspace.root / given
    if ".." in PurePath(given).parts or not workspace.holds(path) or given.startswith("~"):
        raise UsageError(f"{given} leads out of the workspace. Give a path inside it, without `..`.")
    if workspace.resolve(given) != path:
        raise UsageError(f"{given} is or goes through a symbolic link. Give the real path.")
    if workspace.is_private(path):
        raise UsageError(f"{given} is among AMOS's own keys, settings and store.")
    return path
