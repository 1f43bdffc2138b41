"""Giving the room of removed data back to the disk."""

import sqlite3

LEAST_WASTE = 4 * 2**20
MOST_WASTED_SHARE = 1 / 4


def is_due(db: sqlite3.Connection) -> bool:
    """Whether so much of the file is empty that compacting it costs in proportion to what was removed."""
    waste, size = db.execute(
        "SELECT bytes + freelist_count * page_size, page_count * page_size"
        " FROM emptied, pragma_freelist_count, pragma_page_count, pragma_page_size"
    ).fetchone()
    return bool(waste >= max(LEAST_WASTE, size * MOST_WASTED_SHARE))


def compact(db: sqlite3.Connection) -> None:
    """Rewrite the whole file. Run it outside a transaction. If it is interrupted, nothing changes."""
    db.execute("VACUUM")
    db.execute("UPDATE emptied SET bytes = 0")
