"""Every revision of every task's state."""

import time

from amos_tui.schema.tasks import TaskState
from amos_tui.schema.values import Value
from amos_tui.store.codec import decode, encode
from amos_tui.store.database import Db


class Revision(Value):
    """One entry in the history of a task's state."""

    number: int
    at: float
    summary: str


def current(db: Db, task: str) -> TaskState:
    query = "SELECT state FROM task_revisions WHERE task = ? ORDER BY revision DESC LIMIT 1"
    row = db.execute(query, (task,)).fetchone()
    return decode(TaskState, row[0]) if row else TaskState()


def insert(db: Db, task: str, state: TaskState, summary: str) -> None:
    row = (task, state.revision, time.time(), summary, encode(state))
    db.execute("INSERT INTO task_revisions VALUES (?, ?, ?, ?, ?)", row)


def history(db: Db, task: str, limit: int) -> list[Revision]:
    """A task's latest revisions, newest first."""
    query = "SELECT revision, at, summary FROM task_revisions WHERE task = ? ORDER BY revision DESC LIMIT ?"
    return [Revision(number=n, at=at, summary=summary) for n, at, summary in db.execute(query, (task, limit))]


def at_revision(db: Db, task: str, revision: int) -> TaskState:
    query = "SELECT state FROM task_revisions WHERE task = ? AND revision = ?"
    row = db.execute(query, (task, revision)).fetchone()
    return decode(TaskState, row[0]) if row else TaskState()


def as_of(db: Db, task: str, at: float) -> TaskState:
    query = "SELECT coalesce(max(revision), 0) FROM task_revisions WHERE task = ? AND at <= ?"
    return at_revision(db, task, db.execute(query, (task, at)).fetchone()[0])
