"""Reading and writing whole files, within the file tools' size limit."""

import errno
import io
import os
import stat
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from amos_tui.documents.limits import MAX_BYTES as MAX_DOCUMENT_BYTES
from amos_tui.schema.errors import ToolError
from amos_tui.schema.text import short_size

MAX_FILE_BYTES = 10_000_000


def digest_of(data: bytes) -> str:
    """A short hash that identifies a version of a file."""
    return sha256(data).hexdigest()[:32]


def has_changed(path: str, digest: str, limit: int = MAX_DOCUMENT_BYTES) -> bool:
    """Whether a file no longer has this digest.

    One that is over `limit`, or unreadable, counts as unchanged.
    """
    try:
        found = os.stat(path)  # noqa: PTH116
    except OSError:
        return digest != digest_of(b"")  # that of a file which the model deleted
    if found.st_size > limit:
        return False
    return _digest_at(path, (found.st_mtime_ns, found.st_ctime_ns, found.st_size)) not in (None, digest)


@lru_cache(maxsize=256)
def _digest_at(path: str, version: tuple[int, int, int]) -> str | None:
    try:
        return digest_of(read_bytes(Path(path), MAX_DOCUMENT_BYTES) or b"")
    except (ToolError, OSError):
        return None


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes | None:
    """A file's content, or None if there is no such file."""
    if not path.exists():
        return None
    if not path.is_file():
        raise ToolError(
            f"{path} is a folder: use list_directory." if path.is_dir() else f"{path} is not a file."
        )
    if (size := path.stat().st_size) > limit:
        raise ToolError(f"{path} is {short_size(size)}; the limit is {short_size(limit)}. Use grep or bash.")
    return path.read_bytes()


def overwrite(path: Path, data: bytes) -> None:
    """Write a file in place, so that its mode, owner and hard links stay.

    A full disk leaves the old content.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode if path.exists() else None
    read_only = mode is not None and not mode & stat.S_IWUSR
    if mode and read_only:
        path.chmod(mode | stat.S_IWUSR)
    try:
        with path.open("xb" if mode is None else "r+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            if not _appended(file, data[size:]):  # claim the space before touching a byte
                file.truncate(size)
                if mode is None:
                    path.unlink()
                raise ToolError(f"There is no room on the disk for {path}. Nothing changed.")
            file.seek(0)
            file.write(data[:size])
            file.truncate(len(data))
    finally:
        if mode and read_only:
            path.chmod(mode)


def _appended(file: io.FileIO, data: bytes) -> bool:
    try:
        return file.write(data) == len(data)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        return False
