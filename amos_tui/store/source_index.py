"""The text of workers' sources, in chunks. `source_search` ranks them."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from amos_tui.schema.jsontext import from_json
from amos_tui.schema.values import Json, Value
from amos_tui.store.codec import encode
from amos_tui.store.database import Db
from amos_tui.store.source_words import searchable

KEEP_SECONDS = 30 * 86_400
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


class Entry(NamedTuple):
    """A chunk as it is stored, with the words by which it is found."""

    location: bytes
    content: str
    title: str
    respelled: str | None  # None for plain text, which need not be stored twice

    @classmethod
    def of(cls, location: Json, content: str, title: str) -> "Entry":
        words = searchable(content)
        is_plain = content.isascii() and words.strip() == content.lower().strip()
        return cls(encode(location), content, searchable(title), None if is_plain else words)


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


def put_files(db: Db, root: int, read: Sequence[tuple[IndexedFile, Sequence[Entry]]]) -> None:
    remove_files(db, root, (file.name for file, _ in read))
    last = db.execute("SELECT coalesce(max(id), 0) FROM source_chunks").fetchone()[0]
    for file, entries in read:
        row = (root, file.name, file.stamp, file.hash, file.structure, file.problem, file.chunks)
        file_id = db.execute("INSERT INTO source_files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        db.executemany(
            "INSERT INTO source_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            ((file_id, place, *entry) for place, entry in enumerate(entries)),
        )
    # One statement for them all: FTS5 writes a segment for each.
    query = "INSERT INTO source_words (rowid, title, words) SELECT id, title, words FROM source_chunks WHERE id > ?"
    db.execute(query, (last,))


def passages(db: Db, ids: Iterable[int], characters: int) -> list[Passage]:
    """The first of these chunks, until they hold that many characters."""
    return _first(characters, (found for chunk in ids for found in _select(db, "chunk.id = ?", chunk)))


def in_order(db: Db, root: int, characters: int) -> list[Passage]:
    """The first chunks of a source, file by file."""
    return _first(characters, _select(db, "root = ? ORDER BY name, place", root))


def of_file(db: Db, root: int, name: str, start: int, characters: int) -> list[Passage]:
    """A file's chunks, from the one whose place is `start`."""
    return _first(
        characters, _select(db, "root = ? AND name = ? AND place >= ? ORDER BY place", root, name, start)
    )


def locations(db: Db, root: int, name: str) -> list[Json]:
    query = f"SELECT location FROM {_FROM} WHERE root = ? AND name = ? ORDER BY place"
    return [from_json(location) for (location,) in db.execute(query, (root, name))]


def _select(db: Db, where: str, *values: object) -> Iterator[Passage]:
    query = f"SELECT name, hash, place, location, content FROM {_FROM} WHERE {where}"
    for name, digest, place, location, content in db.execute(query, values):
        yield Passage(name=name, hash=digest, place=place, location=from_json(location), content=content)


def _first(characters: int, found: Iterable[Passage]) -> list[Passage]:
    kept = []
    for passage in found:
        kept.append(passage)
        if (characters := characters - len(passage.content)) <= 0:
            break
    return kept
