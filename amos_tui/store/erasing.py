"""Removing data so that no trace of it stays in the store's files, without rewriting them.

`texts` and the sharded indexes erase their rows as they lose them. The other tables that hold text are small,
and are rewritten whole, since their pages keep stale copies of rows that moved.
"""

from collections.abc import Iterable
from sqlite3 import Connection as Db

# These lose rows in ordinary use too, so every removal rewrites them.
ALWAYS_REWRITTEN = ("sessions", "partial_replies", "prompt_history", "unsent_drafts", "memory_entries")


def rewrite_later(db: Db, tables: Iterable[str]) -> None:
    """Have `wipe` rewrite the tables that match these patterns. The note survives a crash."""
    db.executemany("INSERT OR IGNORE INTO unwiped VALUES (?)", ((table,) for table in tables))


def is_unfinished(db: Db) -> bool:
    return db.execute("SELECT 1 FROM unwiped").fetchone() is not None


def wipe(db: Db) -> None:
    """Rewrite the tables that wait for it. Run it outside a transaction."""
    db.execute("PRAGMA foreign_keys = OFF")  # or emptying a table would empty those that refer to it
    try:
        db.execute("BEGIN IMMEDIATE")
        with db:
            query = "SELECT name FROM sqlite_master JOIN unwiped ON name GLOB tables WHERE type = 'table' AND rootpage"
            for (table,) in db.execute(query).fetchall():
                _rewrite(db, table)
            db.execute("DELETE FROM unwiped")
    finally:
        db.execute("PRAGMA foreign_keys = ON")


def empty_log(db: Db) -> bool:
    """Empty the write-ahead log. Returns False if another program's read keeps old pages in it for now."""
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _rewrite(db: Db, table: str) -> None:
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
    triggers = db.execute(query, (table,)).fetchall()
    for name, _ in triggers:
        db.execute(f"DROP TRIGGER {name}")
    # table_info leaves out generated columns, which cannot be inserted.
    columns = ", ".join(
        f'"{name}"' for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))
    )
    db.execute(f"CREATE TEMP TABLE kept AS SELECT {columns} FROM {table} NOT INDEXED")
    db.execute(f"DELETE FROM {table}")  # this zeroes every page of the table and its indexes
    db.execute(f"INSERT INTO {table} SELECT * FROM temp.kept")
    db.execute("DROP TABLE temp.kept")
    for _, sql in triggers:
        db.execute(sql)
