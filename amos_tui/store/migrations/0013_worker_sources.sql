-- Sources are cut into smaller chunks, whose words are split in any script. The index is a cache, so it is emptied.
DROP TRIGGER forget_source_words;
DROP TABLE source_words;
DROP TABLE source_chunks;
DELETE FROM source_roots;

CREATE TABLE source_chunks (
    id INTEGER PRIMARY KEY,
    file INTEGER NOT NULL REFERENCES source_files ON DELETE CASCADE,
    place INTEGER NOT NULL,
    location BLOB NOT NULL,
    content TEXT NOT NULL,
    title TEXT NOT NULL,  -- the words of its file's name and its headings
    respelled TEXT,  -- those of its content, unless FTS5 finds the same in the content itself
    words TEXT AS (coalesce(respelled, content)),
    UNIQUE (file, place)
);
CREATE VIRTUAL TABLE source_words USING fts5 (
    title, words, content = source_chunks, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER forget_source_words AFTER DELETE ON source_chunks BEGIN
    INSERT INTO source_words (source_words, rowid, title, words) VALUES ('delete', old.id, old.title, old.words);
END;

-- A worker that ships with AMOS is named by its file, wherever AMOS is installed. The old rows stay, since one may
-- belong to a user's copy in a folder called data/workers.
CREATE TEMP TABLE shipped AS
    WITH names (name) AS (VALUES ('ask-documents'), ('meeting-actions'))
    SELECT
        printf('[[]"amos-%s", "*/data/workers/%s.agent"]', name, name) AS old,
        printf('["amos-%s", "amos:%s.agent"]', name, name) AS new
    FROM names;
INSERT OR REPLACE INTO worker_state
    SELECT new, kind, name, value FROM worker_state JOIN shipped ON worker GLOB old ORDER BY worker_state.rowid;
INSERT OR REPLACE INTO worker_state
    SELECT worker, kind, new, value FROM worker_state JOIN shipped ON kind = 'consent' AND name GLOB old
    ORDER BY worker_state.rowid;
INSERT OR REPLACE INTO worker_versions
    SELECT new, number, at, summary, text FROM worker_versions JOIN shipped ON worker GLOB old ORDER BY at;
UPDATE worker_receipts SET worker = coalesce((SELECT new FROM shipped WHERE worker GLOB old), worker);
DROP TABLE shipped;
