"""Move the bulk of the text into `texts`, and the full-text indexes into shards."""

from collections.abc import Callable

from amos_tui.store import blobs, calls, evidence_index, said, texts
from amos_tui.store.database import Db
from amos_tui.store.migrate import run_script

Row = tuple[object, ...]
_NEW_TABLES = """
-- Appended and later emptied, but never deleted, inserted between others or made longer: store/texts.py says why.
CREATE TABLE texts (
    text INTEGER PRIMARY KEY,
    unpacked INTEGER,  -- the size of a body that is compressed with Zstandard
    body BLOB  -- NULL once erased
);
-- About how much room erased texts have left in their pages, which only VACUUM gets back.
CREATE TABLE emptied (bytes INTEGER NOT NULL);
INSERT INTO emptied VALUES (0);
-- Patterns for the tables that may still hold traces of a removal.
CREATE TABLE unwiped (tables TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE index_shards (
    name TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,  -- its highest key so far
    size INTEGER NOT NULL,
    built INTEGER NOT NULL,  -- the FTS5 table NAME_FIRST exists
    PRIMARY KEY (name, first)
) WITHOUT ROWID;
DROP TABLE evidence_passages;
DROP TABLE evidence_titles;
DELETE FROM indexed_blobs;
DROP TRIGGER queue_for_index;
DROP TABLE unindexed_evidence;
CREATE TABLE unindexed_evidence (
    id INTEGER PRIMARY KEY REFERENCES evidence ON DELETE CASCADE,
    titled INTEGER NOT NULL  -- only its passages wait
);
"""
_CHANGED_TABLES = """
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    version INTEGER NOT NULL,
    shown INTEGER NOT NULL,
    text INTEGER NOT NULL,
    UNIQUE (session, seq)
);
CREATE TABLE checkpoints (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    version INTEGER NOT NULL,
    text INTEGER NOT NULL
);
CREATE TABLE blobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    first_text INTEGER NOT NULL,
    last_text INTEGER NOT NULL,
    base INTEGER REFERENCES events  -- the event that it is compressed against
);
-- No foreign key to sessions: evidence can outlive its session.
CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    tool TEXT NOT NULL,
    effect TEXT NOT NULL,
    status TEXT NOT NULL,
    completion TEXT NOT NULL,
    size INTEGER NOT NULL,
    cut INTEGER NOT NULL,
    masked INTEGER NOT NULL,
    private INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    blob INTEGER REFERENCES blobs,  -- NULL once purged
    text INTEGER NOT NULL,  -- its summary, arguments and outcome's detail
    UNIQUE (session, number)
);
-- Exact bytes, for rewind. Never masked, so never searched, sent or exported.
CREATE TABLE file_copies (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    sealed INTEGER NOT NULL,  -- it holds a secret, so it is encrypted with the key beside the store
    text INTEGER NOT NULL
);
"""
_INDEXES_AND_TRIGGERS = """
CREATE INDEX events_by_kind ON events (session, kind, seq);
CREATE INDEX events_shown ON events (session, seq) WHERE shown;
CREATE INDEX blobs_by_base ON blobs (base) WHERE base IS NOT NULL;
CREATE INDEX evidence_by_blob ON evidence (blob);
CREATE INDEX evidence_by_session_blob ON evidence (session, blob);
CREATE INDEX evidence_by_time ON evidence (at);
CREATE INDEX evidence_attached ON evidence (tool) WHERE tool = 'attachment';

CREATE TRIGGER count_emptied AFTER UPDATE ON texts WHEN old.body IS NOT NULL
BEGIN UPDATE emptied SET bytes = bytes + length(old.body) % 4096; END;
"""
_ERASE_TEXT = "UPDATE texts SET unpacked = NULL, body = NULL WHERE text = old.text;"
_ERASE_CHUNKS = (
    "UPDATE texts SET unpacked = NULL, body = NULL WHERE text BETWEEN old.first_text AND old.last_text;"
)
_RELEASE_BLOB = """DELETE FROM blobs WHERE id = old.blob
    AND NOT EXISTS (SELECT 1 FROM evidence WHERE blob = old.blob)
    AND NOT EXISTS (SELECT 1 FROM request_parts WHERE blob = old.blob);"""
_RELEASE_COPIES = """DELETE FROM file_copies WHERE id IN (old.before, old.after)
    AND NOT EXISTS (SELECT 1 FROM file_changes WHERE before = file_copies.id)
    AND NOT EXISTS (SELECT 1 FROM file_changes WHERE after = file_copies.id);"""
# Each table, its columns that point at something, and what happens when a row stops doing so.
_OWNERS = (
    ("events", "text", _ERASE_TEXT),
    ("checkpoints", "text", _ERASE_TEXT),
    ("evidence", "text", _ERASE_TEXT),
    ("file_copies", "text", _ERASE_TEXT),
    ("blobs", "first_text", _ERASE_CHUNKS),
    ("evidence", "blob", _RELEASE_BLOB),
    ("request_parts", "blob", _RELEASE_BLOB),
    ("file_changes", "before, after", _RELEASE_COPIES),
)


# Each table, the columns that stay, those that move, and what takes their place.
_MOVES: tuple[tuple[str, str, str, Callable[..., Row]], ...] = (
    (
        "events",
        "id, session, seq, at, kind, version, shown",
        "CAST(payload AS BLOB)",
        lambda db, body: (texts.put(db, body),),
    ),
    ("checkpoints", "session, version", "CAST(state AS BLOB)", lambda db, body: (texts.put(db, body),)),
    ("file_copies", "id, digest, sealed", "CAST(body AS BLOB)", lambda db, body: (texts.put(db, body),)),
    ("blobs", "id, digest", "CAST(body AS BLOB)", lambda db, body: (*blobs.put_chunks(db, body), None)),
    (
        "evidence",
        "id, session, number, at, tool, effect, status, completion, size, cut, masked, private, seq, blob",
        "summary, arguments, detail",
        lambda db, *call: (calls.put(db, calls.Call(*call)),),
    ),
)


def apply(db: Db) -> None:
    run_script(db, _NEW_TABLES)
    for key, words in db.execute("SELECT rowid, text FROM said ORDER BY rowid"):
        said.add(db, key, words)
    run_script(db, "DROP TRIGGER forget_said;\nDROP TABLE said;\n")
    # Only short rows are held in memory. Renaming tables instead would double the time to make a new store.
    rows = {table: _moved(db, table, kept, moved, put) for table, kept, moved, put in _MOVES}
    run_script(db, _CHANGED_TABLES)
    for table, moved_rows in rows.items():
        for row in moved_rows:
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    for blob, size in db.execute("SELECT blob, size FROM evidence WHERE blob GROUP BY blob").fetchall():
        evidence_index.PASSAGES.reserve(db, blob, size)  # in order, which the records' own may not be
    for record in db.execute("SELECT id, blob, size FROM evidence WHERE blob ORDER BY id").fetchall():
        evidence_index.queue(db, *record)
    run_script(db, _INDEXES_AND_TRIGGERS)
    for table, columns, action in _OWNERS:
        name = f"{table}_{columns.partition(',')[0]}"
        db.execute(f"CREATE TRIGGER {name}_deleted AFTER DELETE ON {table} BEGIN {action} END")
        db.execute(f"CREATE TRIGGER {name}_changed AFTER UPDATE OF {columns} ON {table} BEGIN {action} END")


def _moved(db: Db, table: str, kept: str, moved: str, put: Callable[..., Row]) -> list[Row]:
    """Drop a table, and return its rows with what `put` gives in place of the columns `moved`."""
    count = kept.count(",") + 1
    rows = [row[:count] + put(db, *row[count:]) for row in db.execute(f"SELECT {kept}, {moved} FROM {table}")]
    db.execute(f"DROP TABLE {table}")
    return rows
