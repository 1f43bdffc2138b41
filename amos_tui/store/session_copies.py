"""Forking and deleting whole sessions."""

from amos_tui.store import blobs, erasing, evidence, file_changes, memory, said, sessions, tasks, texts
from amos_tui.store.database import Db
from amos_tui.store.sessions import SessionInfo


def fork(db: Db, source: str, source_task: str, copy: SessionInfo) -> SessionInfo:
    """Copy a session. The copy shares blobs with its source, and survives the source's deletion."""
    sessions.save(db, copy)
    names = {"source": source, "copy": copy.id}
    for table, columns, place in (
        ("events", "seq, at, kind, version, shown", "seq"),
        ("checkpoints", "version", "1"),
    ):
        rows = f"{table} WHERE session = :source"
        db.execute(
            f"INSERT INTO {table} (session, {columns}, text) SELECT :copy, {columns}, :base + {place} FROM {rows}"
            " ORDER BY rowid",
            names | {"base": texts.copy(db, rows, place, names)},
        )
    for table, columns in (
        ("partial_replies", "text"),
        ("request_parts", "digest, parent, blob"),
    ):
        select = f"SELECT :copy, {columns} FROM {table} WHERE session = :source"
        db.execute(f"INSERT INTO {table} (session, {columns}) {select}", names)
    said.add_session(db, copy.id)
    file_changes.copy_all(db, source, copy.id)
    memory.copy_entries(db, source, copy.id)
    evidence.copy_records(db, source, copy.id)
    if source_task == source and (task := tasks.current(db, source)).revision:
        tasks.insert(db, copy.id, task, f"forked from {source}")
    return copy


def delete(db: Db, session: str, with_evidence: bool) -> None:
    """Delete a session and its sub-runs. Run it through `stopping.erase`."""
    logs = [session, *(info.id for info in sessions.sub_runs(db, session))]
    if with_evidence:
        evidence.purge_session(db, session)
    for table in ("file_changes", "learnt_credentials"):
        if any(db.execute(f"SELECT 1 FROM {table} WHERE session = ?", (log,)).fetchone() for log in logs):
            erasing.rewrite_later(db, [table])
    db.executemany("DELETE FROM request_parts WHERE session = ?", ((log,) for log in logs))
    for log in logs:
        blobs.detach(db, log)  # what a fork or kept evidence still needs
    with said.forgetting(db, logs):
        db.execute("DELETE FROM sessions WHERE id = ?", (session,))
    if db.execute("DELETE FROM task_revisions WHERE task = ?", (session,)).rowcount:
        erasing.rewrite_later(db, ["task_revisions"])
