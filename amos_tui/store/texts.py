"""The table that holds the bulk of the store's text, compressed, and in such a way that one row can be erased.

SQLite's `secure_delete` zeroes a row where it lies now, but a page keeps stale copies of the rows that moved out
of it. Rows move when one is deleted, grows, or is inserted between others. So a text is only ever appended, and
later emptied, which a trigger does when its owner lets go of it. Each text has one owner.
"""

import sys
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import cast

from amos_tui.schema.errors import StoreError
from amos_tui.store.database import Db

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COLUMNS = "unpacked, body"  # the arguments of `unpack`
JOIN = "LEFT JOIN texts USING (text)"
SHORTEST_COMPRESSED = 64  # bytes; less gains nothing
# The JSON that events and messages repeat. Stored texts cannot be read without it, so it must never change.
DICTIONARY = Path(__file__).with_name("dictionary.txt").read_bytes()
_DIGESTED = zstd.ZstdDict(DICTIONARY, is_raw=True).as_digested_dict
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


class _PerThread(threading.local):
    """A compressor that is used again, since making one takes longer than compressing an event."""

    @cached_property
    def compressor(self) -> zstd.ZstdCompressor:
        return zstd.ZstdCompressor(options=_OPTIONS, zstd_dict=_DIGESTED)


_ours = _PerThread()


def put(db: Db, body: bytes, base: bytes = b"") -> int:
    """Append a text, and return its id. Texts that are put one after another have consecutive ids.

    What it shares with `base` takes almost no room, but reading it then takes the same `base`.
    """
    packed = body if len(body) < SHORTEST_COMPRESSED else _compress(body, base)
    row = (len(body), packed) if len(packed) < len(body) else (None, body)
    return cast(int, db.execute(f"INSERT INTO texts ({COLUMNS}) VALUES (?, ?)", row).lastrowid)


def get(db: Db, text: int, base: bytes = b"") -> bytes:
    row = db.execute(f"SELECT {COLUMNS} FROM texts WHERE text = ?", (text,)).fetchone()
    unpacked, body = row or (None, None)
    return unpack(unpacked, body, base)


def unpack(unpacked: int | None, body: object, base: bytes = b"") -> bytes:
    """A row's text. Raises StoreError if it is damaged."""
    if not isinstance(body, bytes):
        raise StoreError("A stored text is damaged: it is missing.")
    try:
        return body if unpacked is None else zstd.decompress(body, _dictionary(base))
    except zstd.ZstdError as error:
        raise StoreError(f"A stored text is damaged: {error}.") from error


def copy(db: Db, owners: str, place: str, values: Mapping[str, object]) -> int:
    """Copy the texts of some rows, and return the number to add to a row's `place` for the id of its copy.

    `owners` is a table with a WHERE clause, and `place` a column that numbers those rows from 1.
    """
    base: int = db.execute("SELECT coalesce(max(text), 0) FROM texts").fetchone()[0]
    db.execute(
        f"INSERT INTO texts SELECT :base + place, {COLUMNS}"
        f" FROM (SELECT {place} AS place, text FROM {owners}) {JOIN} ORDER BY place",
        {**values, "base": base},
    )
    return base


def _compress(body: bytes, base: bytes) -> bytes:
    if base:
        return zstd.compress(body, options=_OPTIONS, zstd_dict=_dictionary(base))
    return _ours.compressor.compress(body, zstd.ZstdCompressor.FLUSH_FRAME)


def _dictionary(base: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(DICTIONARY + base, is_raw=True).as_prefix if base else _DIGESTED
