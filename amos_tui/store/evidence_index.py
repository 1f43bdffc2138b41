"""Keeping the word index in step with the records. A blob is indexed once, in overlapping passages."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial

from amos_tui.store import blobs, calls, texts
from amos_tui.store.database import Db
from amos_tui.store.shards import ShardedIndex
from amos_tui.store.words import index_words, passage_words

STRIDE, OVERLAP = 4096, 512  # bytes; text of up to OVERLAP always lies whole in some passage
PASSAGE_BITS = 16
_OPTIONS = "detail = none, tokenize = 'ascii'"
# A passage's rowid is its blob's id, shifted left by PASSAGE_BITS, plus its number. Its key is the blob's id.
PASSAGES = ShardedIndex("passages", _OPTIONS, 16 * 2**20)
TITLES = ShardedIndex("titles", _OPTIONS, 4 * 2**20)  # by evidence.id
_ENTRY_BYTES = 400  # any entry takes as long to index as this much text
_WAITING = (
    f"SELECT id, blob, size, titled, tool, {texts.COLUMNS} FROM unindexed_evidence CROSS JOIN evidence USING (id)"
    f" {texts.JOIN} WHERE ?1 IS NULL OR session IN (SELECT value FROM json_each(?1)) ORDER BY id LIMIT ?2"
)


def queue(db: Db, key: int, blob: int, size: int) -> None:
    """Have a record indexed later, so that a run never waits for it."""
    PASSAGES.reserve(db, blob, _ENTRY_BYTES + size)
    TITLES.reserve(db, key, _ENTRY_BYTES)
    db.execute("INSERT INTO unindexed_evidence VALUES (?, 0)", (key,))


def waiting(db: Db, sessions: Sequence[str] | None = None) -> bool:
    return db.execute(_WAITING, (_listed(sessions), 1)).fetchone() is not None


def advance(db: Db, most_passages: int, sessions: Sequence[str] | None = None) -> None:
    """Index about this many of the passages that wait. A large record takes many calls."""
    room, passage = most_passages, passage_reader(db)
    for key, blob, size, titled, tool, *call in db.execute(_WAITING, (_listed(sessions), room)).fetchall():
        total, done = -(-size // STRIDE), _progress(db, blob)
        end = min(total, done + room)
        if end > done:
            rowids = range((blob << PASSAGE_BITS) + done, (blob << PASSAGE_BITS) + end)
            PASSAGES.insert(db, blob, [(rowid, passage_words(passage(rowid))) for rowid in rowids])
            db.execute("INSERT OR REPLACE INTO indexed_blobs VALUES (?, ?)", (blob, end))
            room -= end - done
        if end < total:
            return
        if not titled:
            TITLES.insert(db, key, [(key, index_words(f"{tool} {calls.unpack(*call).summary}"))])
        db.execute("DELETE FROM unindexed_evidence WHERE id = ?", (key,))


def passage_reader(db: Db) -> Callable[[int], bytes]:
    """A function that reads a passage by its rowid. Neighbouring passages share the reading of their chunk."""
    chunk = lru_cache(maxsize=2)(partial(blobs.chunk, db))

    def passage(rowid: int) -> bytes:
        blob, number = divmod(rowid, 1 << PASSAGE_BITS)
        first, start = divmod(number * STRIDE, blobs.CHUNK)
        end = start + STRIDE + OVERLAP
        rest = chunk(blob, first + 1)[: end - blobs.CHUNK] if end > blobs.CHUNK else b""
        return chunk(blob, first)[start:end] + rest

    return passage


def forget(db: Db, keys: Collection[int], their_blobs: Collection[int]) -> None:
    """Take out the words of records that have lost their content, and queue what shared a shard with them."""
    db.executemany("DELETE FROM unindexed_evidence WHERE id = ?", ((key,) for key in keys))
    for shard in TITLES.drop(db, keys):
        db.execute(
            "REPLACE INTO unindexed_evidence SELECT id, 0 FROM evidence WHERE id >= ? AND id < ? AND +blob",
            (shard.first, shard.end),
        )
    in_use = "SELECT 1 FROM evidence WHERE blob = ?"
    gone = [
        blob for blob in their_blobs if _progress(db, blob) and not db.execute(in_use, (blob,)).fetchone()
    ]
    for shard in PASSAGES.drop(db, gone):
        bounds = (shard.first, shard.end)
        db.execute("DELETE FROM indexed_blobs WHERE blob >= ? AND blob < ?", bounds)
        db.execute(
            "INSERT OR IGNORE INTO unindexed_evidence SELECT id, 1 FROM evidence WHERE blob >= ? AND blob < ?",
            bounds,
        )


def _progress(db: Db, blob: int) -> int:
    row = db.execute("SELECT passages FROM indexed_blobs WHERE blob = ?", (blob,)).fetchone()
    return row[0] if row else 0


def _listed(sessions: Sequence[str] | None) -> str | None:
    return None if sessions is None else json.dumps(list(sessions))
