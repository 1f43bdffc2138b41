"""The store's SQLite connections. Each operation is one function, run whole on its connection's thread."""

import asyncio
import errno
import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

import aiosqlite

from amos_tui.schema.errors import StoreError, UnreadableStoreError
from amos_tui.schema.text import short_size
from amos_tui.store import compacting, erasing
from amos_tui.store.migrate import migrate, pending
from amos_tui.store.requirements import check_snapshots, check_sqlite

P = ParamSpec("P")
T = TypeVar("T")
Db = sqlite3.Connection
IN_MEMORY = Path(":memory:")
BUSY_SECONDS = 60
WAL_LIMIT = 16 * 2**20
SLOW_UPGRADE_BYTES = 16 * 2**20
STEPS_BETWEEN_LOOKS = 500  # of SQLite's, before it asks again whether to stop
SECONDS_BETWEEN_NOTICES = 4
log = logging.getLogger(__name__)  # a store opens before the log file does, so its warnings reach stderr


class _Connection(aiosqlite.Connection):
    @classmethod
    async def start(cls, connect: Callable[[], Db], abandoned: threading.Event | None = None) -> Self:
        """Connect. A cancellation sets `abandoned`, and waits for `connect` to end."""
        connection = cls(connect, iter_chunk_size=64)
        try:
            await connection
        except BaseException:
            if abandoned:
                abandoned.set()
            await asyncio.to_thread(connection._thread.join)  # or it reports to a loop that has closed
            raise
        return connection

    async def run(self, operation: Callable[[Db], T]) -> T:
        """Run an operation in one trip to the thread.

        That way no other coroutine and no cancellation can split a transaction.
        """
        result: T = await self._execute(operation, self._conn)  # type: ignore[no-untyped-call]
        return result


class Store:
    """The database, with one connection for writes and one for reads."""

    def __init__(self, path: Path, writer: _Connection, reader: _Connection) -> None:
        self.path = path
        self._writer, self._reader = writer, reader

    @classmethod
    async def open(cls, path: Path) -> Self:
        abandoned = threading.Event()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives the log files the same mode
            writer = await _Connection.start(lambda: _prepare(_connect(path), path, abandoned), abandoned)
            return cls(path, writer, await _Connection.start(lambda: _connect(path)))
        except (OSError, sqlite3.Error) as error:
            raise _explain(error, path) from error

    @classmethod
    async def in_memory(cls, snapshot: bytes | None = None) -> Self:
        """A store that leaves nothing on disk: empty, or as `snapshot` saved it."""

        def connect() -> Db:
            if snapshot:
                check_snapshots()
            db = _connect(IN_MEMORY)
            if snapshot:
                db.deserialize(snapshot)
            return _prepare(db, IN_MEMORY, threading.Event())

        try:
            connection = await _Connection.start(connect)
        except sqlite3.Error as error:
            raise _explain(error, IN_MEMORY) from error
        return cls(IN_MEMORY, connection, connection)

    async def snapshot(self) -> bytes:
        check_snapshots()
        return await self.maintain(Db.serialize)

    async def read(self, query: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `query` in a read transaction, which sees one snapshot.

        It must return plain data, not a cursor.
        """
        return await self._run(self._reader, "BEGIN", lambda db: query(db, *args, **kwargs))

    async def write(self, change: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `change` in one transaction.

        Once this returns, the change survives the death of this process.
        """
        return await self._run(self._writer, "BEGIN IMMEDIATE", lambda db: change(db, *args, **kwargs))

    async def write_durably(self, change: Callable[[Db], T]) -> T:
        """Like `write`, and survives a power cut too."""

        def synced(db: Db) -> T:
            db.execute("PRAGMA synchronous = FULL")
            try:
                return transact(db, "BEGIN IMMEDIATE", change)
            finally:
                db.execute("PRAGMA synchronous = NORMAL")

        return await self.maintain(synced)

    async def maintain(self, operation: Callable[[Db], T]) -> T:
        """Run on the writer outside any transaction, as some pragmas need."""
        try:
            return await self._writer.run(operation)
        except sqlite3.Error as error:
            raise _explain(error, self.path) from error

    async def close(self) -> None:
        await self._reader.close()
        await self._writer.close()

    async def _run(self, connection: _Connection, begin: str, operation: Callable[[Db], T]) -> T:
        try:
            return await connection.run(lambda db: transact(db, begin, operation))
        except sqlite3.Error as error:
            raise _explain(error, self.path) from error
        except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes
            raise _damaged("it holds bytes that are not text", self.path) from error


def transact(db: Db, begin: str, operation: Callable[[Db], T]) -> T:
    db.execute(begin)
    with db:
        return operation(db)


def _connect(path: Path) -> Db:
    return sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)


def _prepare(db: Db, path: Path, abandoned: threading.Event) -> Db:
    try:
        check_sqlite()
        behind = transact(db, "BEGIN", lambda db: pending(db, path))
        _use_wal(db)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA secure_delete = ON")  # what is purged must not linger in free pages
        db.execute(f"PRAGMA journal_size_limit = {WAL_LIMIT}")
        db.execute("PRAGMA cache_size = -512")  # KiB: the writer seldom reads a page again
        if behind:
            _upgrade(db, path, abandoned)
        db.execute("PRAGMA foreign_keys = ON")
        if erasing.is_unfinished(db):
            erasing.wipe(db)
            erasing.empty_log(db)
    except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes
        db.close()
        raise _damaged("malformed database schema", path) from error
    except (sqlite3.Error, StoreError):
        db.close()
        raise
    return db


def _upgrade(db: Db, path: Path, abandoned: threading.Event) -> None:
    """Apply the pending migrations, unless that is abandoned. A large store says so until it is done."""
    size = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    began = next_notice = time.monotonic()

    def look() -> bool:
        nonlocal next_notice
        if size >= SLOW_UPGRADE_BYTES and (now := time.monotonic()) >= next_notice:
            next_notice = now + SECONDS_BETWEEN_NOTICES
            notice = (
                "Upgrading your saved sessions (%s), %d s so far. This happens once, and it is safe to quit."
            )
            log.warning(notice, short_size(size), now - began)
        return abandoned.is_set()

    look()
    db.set_progress_handler(look, STEPS_BETWEEN_LOOKS)
    db.execute("PRAGMA foreign_keys = OFF")
    transact(db, "BEGIN IMMEDIATE", lambda db: migrate(db, path))
    if compacting.is_due(db):
        compacting.compact(db)
        erasing.empty_log(db)
    db.set_progress_handler(None, 0)


def _use_wal(db: Db) -> None:
    """Switch to WAL mode, retrying while the store is busy.

    Changing the journal mode does not wait for the busy timeout, so first starts can collide.
    """
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _explain(error: OSError | sqlite3.Error, path: Path) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged(str(error), path)
    if code == sqlite3.SQLITE_BUSY:
        advice = f"Another program has held it for {BUSY_SECONDS} s: close that program, then try again."
    elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or getattr(error, "errno", 0) == errno.ENOSPC:
        advice = "Free some disk space, then try again."
    elif isinstance(error, OSError) or code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        advice = "Check that folder's permissions, or set AMOS_HOME to a writable folder."
    else:
        advice = "It may be damaged: amos doctor checks it."
    return StoreError(f"Cannot use the store {path}: {error}. {advice}")


def _damaged(how: str, path: Path) -> UnreadableStoreError:
    return UnreadableStoreError(
        f"The store {path} is damaged ({how}) and was left untouched. "
        "For a fresh store, move that file aside or set AMOS_HOME to another folder."
    )
