"""The credentials that a session has come across, encrypted, so that they are still masked when it resumes."""

from collections.abc import Iterable

from amos_tui.store.database import Db
from amos_tui.store.sealing import Seal


def insert(db: Db, session: str, credentials: Iterable[tuple[str, bytes]]) -> None:
    seal = Seal(db)
    db.executemany(
        "INSERT OR IGNORE INTO learnt_credentials VALUES (?, ?, ?, ?)",
        [(session, seal.digest(value), name, seal.encrypt(value)) for name, value in credentials],
    )


def of_session(db: Db, session: str) -> list[tuple[str, bytes]]:
    rows = db.execute("SELECT name, sealed FROM learnt_credentials WHERE session = ?", (session,)).fetchall()
    seal = Seal(db)
    return [(name, value) for name, sealed in rows if (value := seal.decrypt(sealed))]
