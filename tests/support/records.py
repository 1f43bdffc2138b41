"""Putting evidence in a session, and asking for it back."""

import sqlite3
from contextlib import closing

from amos_tui.commands.registry import execute
from amos_tui.evidence.capture import capture
from amos_tui.headless.results import as_text
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.store import texts
from tests.support.driving import logged, send
from tests.support.model_server import call


async def keep(bench, content, summary="make test", tool="bash", **options):
    captured = capture(bench.session, tool, summary, content, **options)
    await bench.session.append(Noticed(text="kept"), captures=[captured])
    return captured.record


async def model_calls(bench, server, name, **arguments):
    """What the model is shown for one call."""
    server.say(call(name, **arguments), "Done.")
    assert (await send(bench)).status == "done"
    return (await logged(bench, ToolFinished))[-1].text


async def typed(bench, line):
    return as_text(await execute(bench, line))


def unpacked_texts(db):
    """Every text of a store by its id, with its compression undone, whether or not anything still owns it."""
    bases = dict(db.execute("SELECT first_text, text FROM blobs JOIN events ON events.id = base"))
    return {
        text: texts.get(db, text, texts.get(db, bases[text]) if text in bases else b"")
        for (text,) in db.execute("SELECT text FROM texts WHERE body IS NOT NULL")
    }


def readable_bytes(path):
    """A file's bytes and, if it is a store, its unpacked texts."""
    if path.name not in ("amos.db", "amos.fresh.db"):
        return path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        db.execute("BEGIN")
        return b"".join([*unpacked_texts(db).values(), path.read_bytes()])


def files_holding(home, text):
    files = (path for path in home.rglob("*") if path.is_file())
    return [path.name for path in files if text.lower().encode() in readable_bytes(path).lower()]


def stored_events(db):
    """The kind and JSON of every session's events, in the order in which they were stored."""
    query = f"SELECT kind, {texts.COLUMNS} FROM events {texts.JOIN} ORDER BY id"
    return [(kind, texts.unpack(*stored)) for kind, *stored in db.execute(query)]


async def overwrite_content(bench, body):
    """Damage the first record's content."""
    first = "SELECT first_text FROM blobs JOIN evidence ON blobs.id = blob WHERE number = 1"
    query = f"UPDATE texts SET unpacked = NULL, body = ? WHERE text = ({first})"
    await bench.store.write(lambda db: db.execute(query, (body,)).rowcount)
