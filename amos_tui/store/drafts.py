"""The unsent draft of each session, and the history of what was sent."""

import json
from itertools import cycle, islice

from amos_tui.schema.drafts import PASTED, TYPED, Draft
from amos_tui.store.database import Db

HISTORY_KEPT = 5000


def keep(db: Db, session: str, workspace: str, draft: Draft) -> None:
    """Save a session's unsent draft. A blank one removes it."""
    db.execute("DELETE FROM unsent_drafts WHERE session = ?", (session,))
    if draft.text.strip():
        db.execute("INSERT INTO unsent_drafts VALUES (?, ?, ?, ?)", (session, workspace, *_columns(draft)))


def unsent(db: Db, session: str, workspace: str) -> tuple[str, Draft] | None:
    """The unsent draft to restore, with the id of its session.

    It is this session's own, or else the workspace's latest whose session was never stored.
    """
    row = db.execute(
        "SELECT session, runs, text FROM unsent_drafts WHERE session = ?1 "
        "OR (workspace = ?2 AND session NOT IN (SELECT id FROM sessions)) ORDER BY session = ?1 DESC, rowid DESC",
        (session, workspace),
    ).fetchone()
    return (row[0], _draft(*row[1:])) if row else None


def remember(db: Db, session: str, workspace: str, draft: Draft) -> None:
    """Add a sent prompt to the history."""
    db.execute("DELETE FROM prompt_history WHERE workspace = ? AND text = ?", (workspace, draft.text))
    added = db.execute(
        "INSERT INTO prompt_history VALUES (NULL, ?, ?, ?, ?)", (session, workspace, *_columns(draft))
    )
    db.execute("DELETE FROM prompt_history WHERE id <= ? - ?", (added.lastrowid, HISTORY_KEPT))


def recall(db: Db, workspace: str, back: int) -> Draft | None:
    """The prompt sent `back` prompts ago in this workspace, where 1 is the latest."""
    row = db.execute(
        "SELECT runs, text FROM prompt_history WHERE workspace = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
        (workspace, back - 1),
    ).fetchone()
    return _draft(*row) if row else None


def search(db: Db, query: str, limit: int) -> list[Draft]:
    """The latest prompts from any workspace that hold every word.

    They are matched in Python, since SQLite's own case folding knows only ASCII.
    """
    words = query.casefold().split()
    rows = db.execute("SELECT runs, text FROM prompt_history ORDER BY id DESC")
    found = (row for row in rows if all(map(row[1].casefold().__contains__, words)))
    return [_draft(*row) for row in islice(found, limit)]


def _columns(draft: Draft) -> tuple[str, str]:
    lengths = [len(run) for run in draft.runs()]
    if draft.origins.startswith(PASTED):
        lengths.insert(0, 0)  # the first run is always a typed one
    return json.dumps(lengths), draft.text


def _draft(runs: str, text: str) -> Draft:
    origins = (origin * length for origin, length in zip(cycle((TYPED, PASTED)), json.loads(runs)))
    return Draft(text=text, origins="".join(origins))
