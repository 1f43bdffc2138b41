"""Reading what is at a path, and making a path hold a given version. Links are never followed."""

import io
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from amos_tui.schema.changes import FileChange, Kind, Version
from amos_tui.schema.outcomes import FileWrite
from amos_tui.tools.disk import MAX_FILE_BYTES, overwrite

PARTIAL_NAME = ".amos-restoring"  # a file is written under this name, and then renamed


def kind_of(mode: int) -> Kind:
    return "folder" if stat.S_ISDIR(mode) else "link" if stat.S_ISLNK(mode) else "file"


def content_at(path: bytes, mode: int) -> bytes | None:
    """A file's bytes or a link's target. None if it is too large, unreadable, or no longer of that kind."""
    try:
        if stat.S_ISLNK(mode):
            return os.readlink(path)  # noqa: PTH115
        with io.FileIO(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
            found = os.fstat(file.fileno())
            return file.readall() if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES else None
    except OSError:
        return None


def version_at(path: str) -> Version | None:
    """What is at a path now. Below a link there is nothing, since that is another place."""
    place = Path(path)
    try:
        mode = place.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return None if _below_link(place) else Version(content=None)
    if _below_link(place):
        return None
    kind = kind_of(mode)
    content = b"" if kind == "folder" else content_at(os.fsencode(path), mode)
    return Version(kind=kind, content=content, permissions=None if kind == "link" else stat.S_IMODE(mode))


def same_content(one: Version | None, other: Version | None) -> bool:
    """Whether two versions are known to be equal, but for their permissions."""
    if one is None or other is None:
        return one is other
    return one.content is not None and (one.kind, one.content) == (other.kind, other.content)


def remove(path: Path) -> None:
    """Remove a file, a link or an empty folder."""
    if path.is_dir() and not path.is_symlink():
        path.rmdir()
    else:
        path.unlink(missing_ok=True)


def put(path: Path, version: Version) -> None:
    """Make a path hold a version, in one step where the system allows. A folder's permissions are not set."""
    assert version.content is not None
    if _below_link(path):
        raise NotADirectoryError("a folder above it has become a link")
    path.parent.mkdir(parents=True, exist_ok=True)
    if version.kind == "folder":
        path.mkdir(exist_ok=True)
        return
    old = path.lstat() if path.is_file() and not path.is_symlink() else None
    permissions = stat.S_IMODE(old.st_mode) if old and version.permissions is None else version.permissions
    (partial := path.with_name(PARTIAL_NAME)).unlink(missing_ok=True)
    try:
        if version.kind == "link":
            partial.symlink_to(os.fsdecode(version.content))
        elif old and old.st_nlink > 1:  # a new file would part it from its other names
            overwrite(path, version.content)
            path.chmod(permissions or 0)
            return
        else:
            partial.touch(0o666 if permissions is None else 0o600)
            partial.write_bytes(version.content)
            if old:
                with suppress(PermissionError):  # only root can give a file away
                    os.chown(partial, old.st_uid, old.st_gid)
            if permissions is not None:
                partial.chmod(permissions)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def planned_changes(writes: Sequence[FileWrite]) -> Iterator[FileChange]:
    """What a file tool's writes will amount to, with the folders that they will make."""
    made = {folder for write in writes for folder in Path(write.path).parents if not folder.exists()}
    for folder in sorted(made):
        yield FileChange(path=str(folder), before=None, after=Version(kind="folder"))
    for write in writes:
        permissions = None
        with suppress(OSError):
            permissions = stat.S_IMODE(Path(write.path).stat().st_mode)
        before, after = (
            None if content is None else Version(content=content, permissions=permissions)
            for content in (write.before, write.after)
        )
        yield FileChange(path=write.path, before=before, after=after)


def _below_link(path: Path) -> bool:
    return os.path.realpath(path.parent) != str(path.parent)
