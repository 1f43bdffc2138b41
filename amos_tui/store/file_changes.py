"""What each step changed in the user's files, with exact copies, for undo and for diffs."""

import os
import stat
from collections.abc import Iterable

from amos_tui.schema.changes import FileChange, Kind, StepChange, Version
from amos_tui.store import blobs
from amos_tui.store.database import Db
from amos_tui.store.events import END

_BODY = "(SELECT body FROM file_copies WHERE id = {})"
_FORMATS: dict[Kind, int] = {"file": stat.S_IFREG, "link": stat.S_IFLNK, "folder": stat.S_IFDIR}
_KINDS = {format_: kind for kind, format_ in _FORMATS.items()}
_UNKNOWN_PERMISSIONS = 1 << 20  # above every bit of st_mode


def insert(db: Db, session: str, made: Iterable[StepChange]) -> None:
    """Record changes. A file tool's and a restore's are stored first, so they may never have happened."""
    query = (
        "INSERT INTO file_changes (session, seq, path, before, before_mode, after, after_mode, outside)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    )
    for each in made:
        change = each.change
        versions = (*_columns(db, change.before), *_columns(db, change.after))
        db.execute(query, (session, each.seq, os.fsencode(change.path), *versions, each.outside))


def between(db: Db, session: str, first: int = 0, last: int = END) -> list[StepChange]:
    """The changes of the steps from seq `first` to seq `last`, in the order in which they were made."""
    return _select(db, "session = ? AND seq BETWEEN ? AND ?", session, first, last)


def of_path(db: Db, session: str, path: str) -> list[StepChange]:
    return _select(db, "session = ? AND path = ?", session, os.fsencode(path))


def _select(db: Db, condition: str, *values: object) -> list[StepChange]:
    query = (
        f"SELECT seq, path, {_BODY.format('before')}, before_mode, {_BODY.format('after')}, after_mode, outside"
        f" FROM file_changes WHERE {condition} ORDER BY rowid"
    )
    return [
        StepChange(
            seq=seq,
            change=FileChange(path=os.fsdecode(path), before=_version(*rest[:2]), after=_version(*rest[2:])),
            outside=bool(outside),
        )
        for seq, path, *rest, outside in db.execute(query, values)
    ]


def _columns(db: Db, version: Version | None) -> tuple[int | None, int | None]:
    if version is None:
        return None, None
    mode = _FORMATS[version.kind] | (
        _UNKNOWN_PERMISSIONS if version.permissions is None else version.permissions
    )
    if version.content is None:
        return None, mode
    return blobs.put(db, version.content, table="file_copies"), mode


def _version(body: bytes | None, mode: int | None) -> Version | None:
    if mode is None:
        return None if body is None else Version(content=body)
    kind = _KINDS[mode & 0o170000]
    permissions = None if mode & _UNKNOWN_PERMISSIONS else mode & 0o7777
    return Version(kind=kind, content=body, permissions=permissions)
