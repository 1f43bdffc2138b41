"""Keeping the word index in step with the records. A blob is indexed once, in overlapping passages."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from hashlib import sha256
from sqlite3 import Blob

from amos_tui.store.database import Db
from amos_tui.store.words import index_words, readable

STRIDE, OVERLAP = 4096, 512  # bytes; text of up to OVERLAP always lies whole in some passage
PASSAGE_BITS = 16
_WAITING = (
    "SELECT id, blob, size, tool, summary FROM unindexed_evidence CROSS JOIN evidence USING (id)"
    " WHERE ?1 IS NULL OR session IN (SELECT value FROM json_each(?1)) ORDER BY id LIMIT ?2"
)


def waiting(db: Db, sessions: Sequence[str] | None = None) -> bool:
    return db.execute(_WAITING, (_listed(sessions), 1)).fetchone() is not None


def advance(db: Db, most_passages: int, sessions: Sequence[str] | None = None) -> None:
    """Index about this many of the passages that wait. A large record takes many calls."""
    room = most_passages
    for key, blob, size, tool, summary in db.execute(_WAITING, (_listed(sessions), room)).fetchall():
        total, done = -(-size // STRIDE), _progress(db, blob)
        end = min(total, done + room)
        if end > done:
            entries = _entries(db, blob, range(done, end))
            db.executemany("INSERT INTO evidence_passages (rowid, words) VALUES (?, ?)", entries)
            db.execute("INSERT OR REPLACE INTO indexed_blobs VALUES (?, ?)", (blob, end))
            room -= end - done
        if end < total:
            return
        db.execute("INSERT INTO evidence_titles (rowid, words) VALUES (?, ?)", (key, _title(tool, summary)))
        db.execute("DELETE FROM unindexed_evidence WHERE id = ?", (key,))


@contextmanager
def reading_passages(db: Db) -> Iterator[Callable[[int], str]]:
    """Yield a function that reads a passage's text by its rowid.

    The blob stays open from one passage to the next, since SQLite walks all the pages before an offset the
    first time that it is asked for.
    """
    with ExitStack() as opened:

        @lru_cache(maxsize=1)
        def body_of(blob: int) -> Blob:
            opened.close()
            return opened.enter_context(db.blobopen("blobs", "body", blob, readonly=True))

        yield lambda rowid: _passage(body_of(rowid >> PASSAGE_BITS), rowid % (1 << PASSAGE_BITS))


def forget_record(db: Db, key: int, tool: str, summary: str) -> None:
    """Remove a record from the title index or the indexing queue. It must still have its content."""
    if not db.execute("DELETE FROM unindexed_evidence WHERE id = ?", (key,)).rowcount:
        removal = "INSERT INTO evidence_titles (evidence_titles, rowid, words) VALUES ('delete', ?, ?)"
        db.execute(removal, (key, _title(tool, summary)))


def forget_blob(db: Db, blob: int) -> None:
    if not (done := _progress(db, blob)):
        return
    body, digest = db.execute("SELECT CAST(body AS BLOB), digest FROM blobs WHERE id = ?", (blob,)).fetchone()
    if sha256(body).digest() != digest:  # the words that went in are unknown now
        _start_again(db)
        return
    removal = "INSERT INTO evidence_passages (evidence_passages, rowid, words) VALUES ('delete', ?, ?)"
    db.executemany(removal, _entries(db, blob, range(done)))
    db.execute("DELETE FROM indexed_blobs WHERE blob = ?", (blob,))


def merge(db: Db) -> None:
    """Merge the full-text indexes' segments. Removed words stay in older segments until then."""
    for index in ("evidence_passages", "evidence_titles", "said"):
        db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")


def _start_again(db: Db) -> None:
    for index in ("evidence_passages", "evidence_titles"):
        db.execute(f"INSERT INTO {index} ({index}) VALUES ('delete-all')")
    db.execute("DELETE FROM indexed_blobs")
    db.execute("INSERT OR IGNORE INTO unindexed_evidence SELECT id FROM evidence WHERE blob IS NOT NULL")


def _progress(db: Db, blob: int) -> int:
    row = db.execute("SELECT passages FROM indexed_blobs WHERE blob = ?", (blob,)).fetchone()
    return row[0] if row else 0


def _passage(body: Blob, number: int) -> str:
    body.seek(min(number * STRIDE, len(body)))
    return readable(body.read(STRIDE + OVERLAP))


def _entries(db: Db, blob: int, numbers: range) -> list[tuple[int, str]]:
    with db.blobopen("blobs", "body", blob, readonly=True) as body:
        return [((blob << PASSAGE_BITS) + n, index_words(_passage(body, n))) for n in numbers]


def _title(tool: str, summary: str) -> str:
    return index_words(f"{tool} {summary}")


def _listed(sessions: Sequence[str] | None) -> str | None:
    return None if sessions is None else json.dumps(list(sessions))
