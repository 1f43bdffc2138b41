-- The credentials that a session has come across, encrypted, so that they are still masked when it resumes.
CREATE TABLE learnt_credentials (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    digest BLOB NOT NULL,
    name TEXT NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (session, digest)
) WITHOUT ROWID;
