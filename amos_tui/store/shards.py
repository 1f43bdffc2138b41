"""Full-text indexes in shards of a bounded size.

FTS5 keeps removed words until its whole table is merged. So each range of keys has a table of its own, and
words are removed by dropping that table and indexing again what remains in its range.
"""

from collections.abc import Iterable
from typing import NamedTuple

from amos_tui.schema.errors import StoreError
from amos_tui.store.database import Db

_NO_END = 2**46  # above every key
_COVERING = "SELECT max(first) FROM index_shards WHERE name = :name AND first <= :key"
_SELECT = (
    "SELECT name || '_' || first, first, coalesce((SELECT min(first) FROM index_shards"
    f" WHERE name = :name AND first > shard.first), {_NO_END}), built FROM index_shards shard WHERE name = :name"
)


class Shard(NamedTuple):
    """The part of an index that holds the keys from `first` up to, but not including, `end`."""

    table: str
    first: int
    end: int
    built: bool  # its table exists


class ShardedIndex(NamedTuple):
    """One full-text index. Its tables have one column, `words`, and keep no text."""

    name: str
    options: str  # of FTS5
    shard_bytes: int  # of text: about the most that one removal has to index again

    def reserve(self, db: Db, key: int, size: int) -> None:
        """Count `size` bytes of text for a key, in a new shard if the last is full. Do it before `insert`."""
        given = {"name": self.name, "key": key, "size": size, "most": self.shard_bytes}
        if not db.execute(
            "UPDATE index_shards SET last = max(last, :key), size = size + (:key > last) * :size"
            f" WHERE name = :name AND first = ({_COVERING}) AND (:key <= last OR size + :size <= :most"
            " OR EXISTS (SELECT 1 FROM index_shards WHERE name = :name AND first > :key))",
            given,
        ).rowcount:
            first = f"CASE WHEN ({_COVERING}) IS NULL THEN 0 ELSE :key END"
            db.execute(f"INSERT INTO index_shards VALUES (:name, {first}, :key, :size, 0)", given)

    def insert(self, db: Db, key: int, entries: Iterable[tuple[int, str]]) -> None:
        """Add entries, each a rowid and its words, to the shard of `key`."""
        shard = self._covering(db, key)
        if not shard.built:
            db.execute(
                f"CREATE VIRTUAL TABLE {shard.table} USING fts5 (words, content = '', columnsize = 0, {self.options})"
            )
            self._mark(db, shard, built=True)
        db.executemany(f"INSERT INTO {shard.table} (rowid, words) VALUES (?, ?)", entries)

    def newest_first(self, db: Db, low: int = 0, high: int = _NO_END) -> list[Shard]:
        """The shards that may have entries for the keys from `low` to `high`."""
        query = f"{_SELECT} AND built AND first <= :high AND last >= :low ORDER BY first DESC"
        return [Shard(*row) for row in db.execute(query, {"name": self.name, "low": low, "high": high})]

    def drop(self, db: Db, keys: Iterable[int]) -> list[Shard]:
        """Drop the tables that hold these keys, and return their shards, for the caller to fill again."""
        dropped = sorted(shard for shard in {self._covering(db, key) for key in keys} if shard.built)
        for shard in dropped:
            db.execute(f"DROP TABLE {shard.table}")
            self._mark(db, shard, built=False)
        return dropped

    def _covering(self, db: Db, key: int) -> Shard:
        row = db.execute(f"{_SELECT} AND first = ({_COVERING})", {"name": self.name, "key": key}).fetchone()
        if row is None:
            raise StoreError("The store's search index is damaged.")
        return Shard(*row)

    def _mark(self, db: Db, shard: Shard, *, built: bool) -> None:
        query = "UPDATE index_shards SET built = ? WHERE name = ? AND first = ?"
        db.execute(query, (built, self.name, shard.first))
