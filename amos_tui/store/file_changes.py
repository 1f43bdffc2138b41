"""What each step changed in the user's files, with exact copies, for undo and for diffs."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from functools import cache, partial

from amos_tui.schema.changes import FileChange, Kind, StepChange, Version
from amos_tui.store.database import Db
from amos_tui.store.events import END
from amos_tui.store.file_copies import FileCopies

_FORMATS: dict[Kind, int] = {"file": stat.S_IFREG, "link": stat.S_IFLNK, "folder": stat.S_IFDIR}
_KINDS = {format_: kind for kind, format_ in _FORMATS.items()}
_UNKNOWN_PERMISSIONS = 1 << 20  # above every bit of st_mode

_PLANNED, _WRITING_NS = 2, 100_000_000
# A command is blamed for whatever changes while it runs. If another session has as good a claim, the change is left.
_ANOTHER_SESSIONS = (
    f"own.sureness IS NOT {_PLANNED} AND EXISTS (SELECT 1 FROM file_changes AS other WHERE other.path = own.path"
    " AND other.until >= own.since AND other.since <= own.until AND other.session != own.session"
    " AND other.sureness >= own.sureness AND NOT other.outside)"
)


def insert(db: Db, session: str, made: Iterable[StepChange], is_secret: Callable[[str, bytes], bool]) -> None:
    """Record changes. A file tool's and a restore's are stored first, so they may never have happened."""
    query = (
        "INSERT INTO file_changes (session, seq, path, before, before_mode, after, after_mode, outside,"
        " since, until, sureness) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    )
    copies, now = FileCopies(db), time.time_ns()
    for each in made:
        change = each.change
        versions = [
            column
            for version in (change.before, change.after)
            for column in _columns(copies, version, partial(is_secret, change.path))
        ]
        whose = (*each.seen, each.named) if each.seen else (now, now + _WRITING_NS, _PLANNED)
        db.execute(query, (session, each.seq, os.fsencode(change.path), *versions, each.outside, *whose))


def between(db: Db, session: str, first: int = 0, last: int = END) -> list[StepChange]:
    """The changes of the steps from seq `first` to seq `last`, in the order in which they were made."""
    return _select(db, "session = ? AND seq BETWEEN ? AND ?", session, first, last)


def of_path(db: Db, session: str, path: str) -> list[StepChange]:
    return _select(db, "session = ? AND path = ?", session, os.fsencode(path))


def latest_paths(db: Db, session: str, most: int) -> list[tuple[str, int]]:
    """The files that the session changed last, each with the row id of its last change."""
    query = (
        "SELECT path, max(rowid) FROM file_changes WHERE session = ? AND NOT outside"
        f" AND coalesce(after_mode, before_mode, 0) & {0o170000} != {stat.S_IFDIR}"
        " GROUP BY path ORDER BY 2 DESC LIMIT ?"
    )
    return [(os.fsdecode(path), last) for path, last in db.execute(query, (session, most))]


def copy_all(db: Db, source: str, copy: str) -> None:
    """Give a fork its source's changes. They go without their times, or the two would dispute each one."""
    columns = "seq, path, before, after, before_mode, after_mode"
    db.execute(
        f"INSERT INTO file_changes (session, {columns}, outside) SELECT ?, {columns}, outside OR ({_ANOTHER_SESSIONS})"
        " FROM file_changes AS own WHERE session = ? ORDER BY rowid",
        (copy, source),
    )


def copies_in(db: Db, session: str) -> list[int]:
    query = "SELECT before FROM file_changes WHERE session = ?1 UNION SELECT after FROM file_changes WHERE session = ?1"
    return [copy for (copy,) in db.execute(query, (session,)) if copy]


def forget_copy(db: Db, session: str, copy: int) -> None:
    """Unlink a copy wherever the session holds it. Undo then counts that version as lost."""
    for side in ("before", "after"):
        query = (
            f"UPDATE file_changes SET {side} = NULL, {side}_mode = coalesce({side}_mode, ?)"
            f" WHERE {side} = ? AND session = ?"
        )
        db.execute(query, (stat.S_IFREG | _UNKNOWN_PERMISSIONS, copy, session))


def last_step(db: Db, session: str, before: int) -> list[StepChange]:
    """The changes of the latest step that made any, up to the seq `before`."""
    latest = "(SELECT max(seq) FROM file_changes WHERE session = ?1 AND seq <= ?2)"
    return _select(db, f"session = ?1 AND seq = {latest}", session, before)


def _select(db: Db, condition: str, *values: object) -> list[StepChange]:
    query = (
        f"SELECT seq, path, before, before_mode, after, after_mode, outside OR ({_ANOTHER_SESSIONS})"
        f" FROM file_changes AS own WHERE {condition} ORDER BY rowid"
    )
    read = cache(FileCopies(db).get)  # one step's result is the next one's start

    def version(copy: int | None, mode: int | None) -> Version | None:
        body = None if copy is None else read(copy)
        if mode is None:
            return None if copy is None else Version(content=body)
        permissions = None if mode & _UNKNOWN_PERMISSIONS else mode & 0o7777
        return Version(kind=_KINDS[mode & 0o170000], content=body, permissions=permissions)

    return [
        StepChange(
            seq=seq,
            change=FileChange(path=os.fsdecode(path), before=version(*rest[:2]), after=version(*rest[2:])),
            outside=bool(outside),
        )
        for seq, path, *rest, outside in db.execute(query, values).fetchall()
    ]


def _columns(
    copies: FileCopies, version: Version | None, is_secret: Callable[[bytes], bool]
) -> tuple[int | None, int | None]:
    if version is None:
        return None, None
    mode = _FORMATS[version.kind] | (
        _UNKNOWN_PERMISSIONS if version.permissions is None else version.permissions
    )
    body = version.content
    return None if body is None else copies.put(body, secret=bool(body) and is_secret(body)), mode
