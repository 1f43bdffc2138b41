"""Finding sessions by their title or by anything said in them, and text within one session."""

import re
from collections.abc import Callable

from amos_tui.schema.events.base import Event, Logged
from amos_tui.schema.jsontext import to_json
from amos_tui.store import events, said, sessions, texts
from amos_tui.store.database import Db
from amos_tui.store.sessions import SessionInfo

_MOST_HITS = 20_000  # messages looked at, newest first


def search(db: Db, query: str, workspace: str | None, limit: int) -> list[tuple[SessionInfo, str]]:
    """Each session with the passage that matched, newest first."""
    words = re.findall(r"\w+", query)
    if not words:
        return [(info, "") for info in sessions.recent(db, workspace, limit)]
    scope = "parent IS NULL AND (:workspace IS NULL OR workspace = :workspace)"
    match = " ".join(f'"{word}"' for word in words) + "*"
    hits = to_json(said.matching(db, match, _MOST_HITS)).decode()
    given = {"workspace": workspace, "hits": hits, "query": query.strip().lower(), "limit": limit}
    rows = db.execute(
        f"""SELECT {sessions.COLUMNS}, hit FROM sessions LEFT JOIN (
            SELECT session, max(events.id) AS hit FROM events WHERE events.id IN (SELECT value FROM json_each(:hits))
            GROUP BY session
        ) ON session = id
        WHERE {scope} AND (hit OR instr(lower(title), :query) OR instr(id, :query) = 1)
        ORDER BY updated DESC LIMIT :limit""",
        given,
    ).fetchall()
    return [(sessions.from_row(row[:-1]), _passage(db, row[-1], words[0]) if row[-1] else "") for row in rows]


def _passage(db: Db, event_id: int, word: str) -> str:
    text = said.words_of(db, event_id)
    at = max(0, text.lower().find(word.lower()) - 60)
    return ("…" if at else "") + text[at : at + 240]


def next_match(
    db: Db, session: str, query: str, seq: int, step: int, matches: Callable[[Event, int], bool]
) -> Logged | None:
    """The nearest transcript event after `seq` (before it, if `step` is -1) for which `matches` holds."""
    # Only ASCII case is folded in the stored JSON, so that is a sieve for ASCII queries, and `matches` decides.
    sieve = to_json(query.lower())[1:-1] if query.isascii() else b""
    beyond, order = (">", "ASC") if step > 0 else ("<", "DESC")
    rows = db.execute(
        f"{events.SELECT_SHOWN} AND seq {beyond} ? AND (unpacked OR instr(lower(CAST(body AS TEXT)), ?))"
        f" ORDER BY seq {order}",
        (session, seq, sieve.decode()),
    )
    sifted = events.decoded(row for row in rows if sieve in texts.unpack(*row[-2:]).lower())
    return next((logged for logged in sifted if matches(logged.event, logged.seq)), None)
