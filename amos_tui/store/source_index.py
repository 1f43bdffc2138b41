"""The text of workers' sources, in chunks, ranked by FTS5."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from amos_tui.schema.jsontext import from_json
from amos_tui.schema.values import Json, Value
from amos_tui.store.codec import encode
from amos_tui.store.database import Db

KEEP_SECONDS = 30 * 86_400
QUERY_WORDS = 24
_FROM = "source_chunks AS chunk JOIN source_files AS file ON file.id = chunk.file"


class IndexedFile(Value):
    """What the index knows of one source file."""

    name: str
    stamp: str  # changes whenever the file may have
    hash: str = ""
    structure: str = ""  # a line each
    problem: str = ""  # why it gave no text
    chunks: int = 0


class Passage(Value):
    """One chunk of a source file."""

    name: str
    hash: str
    place: int
    location: Json
    content: str


def open_root(db: Db, path: Path, reading: str) -> int:
    """The id of a source's index, created if need be. Indexes unused for a month are dropped here too."""
    key = (os.fsencode(path), reading)
    db.execute(
        "INSERT INTO source_roots VALUES (NULL, ?, ?, ?) ON CONFLICT (path, reading)"
        " DO UPDATE SET used = excluded.used",
        (*key, time.time()),
    )
    root: int = db.execute("SELECT id FROM source_roots WHERE path = ? AND reading = ?", key).fetchone()[0]
    db.execute("DELETE FROM source_roots WHERE used < ?", (time.time() - KEEP_SECONDS,))
    return root


def forget(db: Db, path: Path | None) -> None:
    """Drop the indexes of the source at `path`, or all of them if it is None."""
    db.execute("DELETE FROM source_roots WHERE path = coalesce(?, path)", (path and os.fsencode(path),))
    merge(db)


def forget_content(db: Db, hashes: Iterable[str]) -> None:
    """Drop every indexed file with one of these hashes. It is read again when a worker next needs it."""
    db.executemany("DELETE FROM source_files WHERE hash = ?", ((digest,) for digest in set(hashes)))


def merge(db: Db) -> None:
    """Merge the full-text index's segments. Removed words stay in older segments until then."""
    db.execute("INSERT INTO source_words (source_words) VALUES ('optimize')")


def files(db: Db, root: int) -> dict[str, IndexedFile]:
    query = "SELECT name, stamp, hash, structure, problem, chunks FROM source_files WHERE root = ?"
    return {
        name: IndexedFile(
            name=name, stamp=stamp, hash=digest, structure=structure, problem=problem, chunks=chunks
        )
        for name, stamp, digest, structure, problem, chunks in db.execute(query, (root,))
    }


def remove_files(db: Db, root: int, names: Iterable[str]) -> None:
    db.executemany("DELETE FROM source_files WHERE root = ? AND name = ?", ((root, name) for name in names))


def put_files(db: Db, root: int, read: Sequence[tuple[IndexedFile, Sequence[tuple[Json, str]]]]) -> None:
    remove_files(db, root, (file.name for file, _ in read))
    last = db.execute("SELECT coalesce(max(id), 0) FROM source_chunks").fetchone()[0]
    for file, chunks in read:
        row = (root, file.name, file.stamp, file.hash, file.structure, file.problem, file.chunks)
        file_id = db.execute("INSERT INTO source_files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        db.executemany(
            "INSERT INTO source_chunks VALUES (NULL, ?, ?, ?, ?, ?)",
            (
                (file_id, place, encode(location), file.name, text)
                for place, (location, text) in enumerate(chunks)
            ),
        )
    # One statement for them all: FTS5 writes a segment for each.
    query = "INSERT INTO source_words (rowid, name, content) SELECT id, name, content FROM source_chunks WHERE id > ?"
    db.execute(query, (last,))


def ranked(db: Db, root: int, query: str, limit: int) -> list[Passage]:
    """The best matches, and then the chunks that match nothing, in the order of their files."""
    words = list(dict.fromkeys(re.findall(r"\w{3,}|[^\W\x00-\x7f]{2}|\d\d", query[:20_000].lower())))[
        :QUERY_WORDS
    ]
    ids: list[int] = []
    if words:
        matching = (
            f"SELECT chunk.id FROM source_words CROSS JOIN {_FROM} WHERE chunk.id = source_words.rowid"
            " AND source_words MATCH ? AND root = ? ORDER BY bm25(source_words, 5, 1), file.name, place LIMIT ?"
        )
        ids += (row[0] for row in db.execute(matching, (" OR ".join(f'"{w}"' for w in words), root, limit)))
    in_order = f"SELECT chunk.id FROM {_FROM} WHERE root = ? ORDER BY file.name, place LIMIT ?"
    ids += (row[0] for row in db.execute(in_order, (root, limit)))
    one = f"SELECT file.name, hash, place, location, content FROM {_FROM} WHERE chunk.id = ?"
    rows = (db.execute(one, (chunk,)).fetchone() for chunk in list(dict.fromkeys(ids))[:limit])
    return [
        Passage(name=name, hash=digest, place=place, location=from_json(location), content=content)
        for name, digest, place, location, content in rows
    ]
