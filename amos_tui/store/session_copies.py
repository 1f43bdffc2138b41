"""Forking and deleting whole sessions."""

from amos_tui.store import blobs, evidence, file_changes, memory, sessions, tasks
from amos_tui.store.database import Db
from amos_tui.store.sessions import SessionInfo


def fork(db: Db, source: str, source_task: str, copy: SessionInfo) -> SessionInfo:
    """Copy a session. The copy shares blobs with its source, and survives the source's deletion."""
    sessions.save(db, copy)
    names = {"source": source, "copy": copy.id}
    for table, columns in (
        ("events", "seq, at, kind, version, shown, payload"),
        ("checkpoints", "version, state"),
        ("partial_replies", "text"),
        ("request_parts", "digest, parent, blob"),
    ):
        order = " ORDER BY rowid" if table == "events" else ""
        select = f"SELECT :copy, {columns} FROM {table} WHERE session = :source{order}"
        db.execute(f"INSERT INTO {table} (session, {columns}) {select}", names)
    db.execute(
        """INSERT INTO said (rowid, text) SELECT new.id, said.text FROM events old
        JOIN said ON said.rowid = old.id JOIN events new ON new.session = :copy AND new.seq = old.seq
        WHERE old.session = :source""",
        names,
    )
    file_changes.copy_all(db, source, copy.id)
    memory.copy_entries(db, source, copy.id)
    evidence.copy_records(db, source, copy.id)
    if source_task == source and (task := tasks.current(db, source)).revision:
        tasks.insert(db, copy.id, task, f"forked from {source}")
    return copy


def delete(db: Db, session: str, with_evidence: bool) -> None:
    if with_evidence:
        evidence.purge_session(db, session)
    db.execute("DELETE FROM sessions WHERE id = ?", (session,))
    db.execute("DELETE FROM task_revisions WHERE task = ?", (session,))
    blobs.collect_garbage(db)
