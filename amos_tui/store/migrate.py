"""Named migrations, applied in the order of their names, all in one transaction.

Each is a file of SQL, or a Python module with a function `apply(db)`.
"""

import sqlite3
from importlib import import_module
from pathlib import Path

from amos_tui.schema.errors import UnreadableStoreError

MIGRATIONS = Path(__file__).with_name("migrations")


def pending(db: sqlite3.Connection, path: Path) -> list[Path]:
    """The migrations that are still to be applied.

    This only reads, so that a store that we don't understand is left untouched.
    """
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if tables and "migrations" not in tables:
        raise UnreadableStoreError(
            f"{path} is not an AMOS store. Move it, or set AMOS_HOME to another folder."
        )
    applied = {name for (name,) in db.execute("SELECT name FROM migrations")} if tables else set()
    scripts = sorted([*MIGRATIONS.glob("*.sql"), *MIGRATIONS.glob("[0-9]*.py")])
    known = {script.stem: script for script in scripts}
    if applied - known.keys():
        raise UnreadableStoreError(
            f"{path} was written by a newer AMOS and is untouched. "
            "Upgrade AMOS, or set AMOS_HOME to another folder for a fresh store."
        )
    return [script for name, script in known.items() if name not in applied]


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Apply the pending migrations.

    Call it inside a write transaction: another process may have migrated since we last looked. Foreign keys
    must be off, so that a table can be replaced.
    """
    scripts = pending(db, path)
    db.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
    for script in scripts:
        if script.suffix == ".py":
            import_module(f"{__package__}.migrations.{script.stem}").apply(db)
        else:
            run_script(db, script.read_text(encoding="utf-8"))
        db.execute("INSERT INTO migrations VALUES (?)", (script.stem,))


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Run SQL statement by statement, since `executescript` would commit our transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
