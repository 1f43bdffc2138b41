"""The index of what was said in sessions, by `events.id`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.base import Event
from amos_tui.store import texts
from amos_tui.store.codec import decode_event, event_kinds
from amos_tui.store.database import Db
from amos_tui.store.shards import ShardedIndex

INDEX = ShardedIndex("said", "tokenize = 'unicode61 remove_diacritics 2'", 4 * 2**20)


def add(db: Db, key: int, words: str) -> None:
    INDEX.reserve(db, key, len(words))
    INDEX.insert(db, key, [(key, words)])


def add_session(db: Db, session: str) -> None:
    for key, words in _entries(db, "session = ?", session):
        add(db, key, words)


def words_of(db: Db, key: int) -> str:
    return "".join(words for _, words in _entries(db, "id = ?", key))


def matching(db: Db, expression: str, limit: int) -> list[int]:
    """The newest events that match an FTS5 expression."""
    found: list[int] = []
    for shard in INDEX.newest_first(db):
        if len(found) < limit:
            query = f"SELECT rowid FROM {shard.table} WHERE {shard.table} MATCH ? ORDER BY rowid DESC LIMIT ?"
            found += (key for (key,) in db.execute(query, (expression, limit - len(found))))
    return found


@contextmanager
def forgetting(db: Db, logs: Iterable[str]) -> Iterator[None]:
    """Take sessions' words out of the index. Delete their events inside this block."""
    query = f"SELECT id FROM events WHERE session = ? AND kind IN {_kinds()}"
    keys = [key for log in logs for (key,) in db.execute(query, (log,))]
    dropped = INDEX.drop(db, keys) if INDEX.newest_first(db) else []
    yield
    for shard in dropped:
        if entries := list(_entries(db, "id >= ? AND id < ?", shard.first, shard.end)):
            INDEX.insert(db, shard.first, entries)


def _entries(db: Db, where: str, *values: object) -> Iterator[tuple[int, str]]:
    query = (
        f"SELECT id, kind, version, {texts.COLUMNS} FROM events {texts.JOIN}"
        f" WHERE {where} AND +kind IN {_kinds()} ORDER BY id"
    )
    for key, kind, version, *stored in db.execute(query, values).fetchall():
        try:
            words = decode_event(kind, version, texts.unpack(*stored)).searchable()
        except StoreError:  # one session's damage must not block the search or the deletion of another
            continue
        if words:
            yield key, words


@cache
def _kinds() -> str:
    """The kinds of event that can have words, as an SQL list."""
    kinds = (kind for kind, shape in event_kinds().items() if shape.searchable is not Event.searchable)
    return f"({', '.join(map(repr, kinds))})"
