"""Content-addressed bytes."""

from hashlib import sha256
from typing import cast

from amos_tui.store import evidence_index, source_index
from amos_tui.store.database import Db


def put(db: Db, body: bytes, digest: bytes | None = None) -> int:
    """Store bytes unless they are there already, and return their row id."""
    digest = digest or sha256(body).digest()
    row = db.execute("SELECT id FROM blobs WHERE digest = ?", (digest,)).fetchone()
    insert = "INSERT INTO blobs (digest, body) VALUES (?, ?)"
    return cast(int, row[0] if row else db.execute(insert, (digest, body)).lastrowid)


def collect_garbage(db: Db) -> None:
    """Delete the bytes that nothing points at. To leave no trace of them, `wipe` afterwards."""
    unused = "SELECT blob FROM indexed_blobs i WHERE NOT EXISTS (SELECT 1 FROM evidence WHERE blob = i.blob)"
    for (blob,) in db.execute(unused).fetchall():
        evidence_index.forget_blob(db, blob)
    for table in ("blobs", "file_copies"):
        pointers = db.execute(
            'SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k'
            " WHERE t.type = 'table' AND k.\"table\" = ?",
            (table,),
        ).fetchall()
        used = " UNION ".join(
            f'SELECT "{key}" FROM {name} WHERE "{key}" IS NOT NULL' for name, key in pointers
        )
        db.execute(f"DELETE FROM {table} WHERE id NOT IN ({used})")


def wipe(db: Db) -> bool:
    """Rewrite the store's files so that no deleted data is left in them.

    Run it through `Store.maintain`; it takes as long as copying the files. Returns False if another program's
    read keeps old pages in the write-ahead log for now.
    """
    evidence_index.merge(db)
    source_index.merge(db)
    db.execute("VACUUM")  # secure_delete misses the stale copies that a page keeps of cells that moved
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
