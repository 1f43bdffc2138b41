"""Upgrading a released store loses nothing, says what it is doing, and can be cut off at any point."""

import asyncio
import gzip
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from amos_tui.session.queries import search_sessions
from amos_tui.store import blobs, calls, database, texts
from amos_tui.store.database import Store
from amos_tui.store.file_copies import FileCopies
from tests.support.driving import until
from tests.support.records import files_holding, stored_events, typed
from tests.support.terminal import Terminal

RELEASED = Path(__file__).with_name("released") / "0.1.0.db.gz"
KILLED_AT_A_TEXT = """
import asyncio, itertools, os, sys
from pathlib import Path
from amos_tui.store import database, texts
put, count = texts.put, itertools.count()
texts.put = lambda *given: os.kill(os.getpid(), 9) if next(count) == int(sys.argv[2]) else put(*given)
asyncio.run(database.Store.open(Path(sys.argv[1])))
"""


@pytest.fixture
def old(home):
    (path := home / "amos.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    return path


def as_released(path):
    with closing(sqlite3.connect(path)) as db:
        queries = (
            "SELECT kind, payload FROM events",
            "SELECT id, body FROM blobs",
            "SELECT id, body FROM file_copies",
            "SELECT summary, arguments, detail FROM evidence",
        )
        return [db.execute(f"{query} ORDER BY id").fetchall() for query in queries]


async def as_upgraded(path):
    def read(db):
        def ids(table):
            return [key for (key,) in db.execute(f"SELECT id FROM {table} ORDER BY id")]

        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        return [
            stored_events(db),
            [(key, blobs.get(db, key)) for key in ids("blobs")],
            [(key, FileCopies(db).get(key)) for key in ids("file_copies")],
            [
                calls.unpack(*row)
                for row in db.execute(f"SELECT {texts.COLUMNS} FROM evidence {texts.JOIN} ORDER BY id")
            ],
        ]

    store = await Store.open(path)
    try:
        return await store.read(read)
    finally:
        await store.close()


async def test_every_byte_is_kept_through_kills(old):
    before = as_released(old)
    assert all(before)
    for text in (0, len(before[0]), sum(map(len, before)) - 1):
        killed = await asyncio.to_thread(
            subprocess.run, [sys.executable, "-c", KILLED_AT_A_TEXT, old, str(text)], timeout=60
        )
        assert killed.returncode == -signal.SIGKILL and as_released(old) == before
    assert await as_upgraded(old) == before


async def test_quitting_does_not_wait_for_the_upgrade(old, monkeypatch):
    before, put, began, gate = as_released(old), texts.put, threading.Event(), threading.Event()
    monkeypatch.setattr(texts, "put", lambda *given: began.set() or (gate.wait(20) and put(*given)))
    opening = asyncio.create_task(Store.open(old))
    await until(began.is_set)
    opening.cancel()
    asyncio.get_running_loop().call_later(0.05, gate.set)
    with pytest.raises(asyncio.CancelledError):
        await opening
    assert as_released(old) == before == await as_upgraded(old)


async def test_two_launches_at_once_upgrade_it_once(old):
    before = as_released(old)
    assert await asyncio.gather(as_upgraded(old), as_upgraded(old)) == [before, before]


def make_large(old):
    with closing(sqlite3.connect(old)) as db, db:
        db.execute(
            "INSERT INTO file_copies (digest, body) VALUES (x'00', zeroblob(?))",
            (database.SLOW_UPGRADE_BYTES,),
        )


def test_a_large_store_says_that_it_is_being_upgraded(old, amos):
    make_large(old)
    first, second = amos.run("/status"), amos.run("/status")
    assert "Upgrading your saved sessions" in first.stderr and "Upgrading" not in first.stdout + second.stderr
    assert old.stat().st_size < 2**20


async def test_an_upgraded_store_is_searched_and_erased(old, home, open_bench):
    bench = await open_bench()
    found = await search_sessions(bench.store, "yen invoices wrong", None, 9)
    assert {info.title for info, passage in found if "Yen invoices" in passage} == {"original", "copy"}
    assert "invoice 1042" in await typed(bench, "/context evidence search 1042")
    for info, _ in found:
        await typed(bench, f"/session delete {info.id} purge-evidence --yes")
    assert files_holding(home, "invoice 1042") == files_holding(home, "Yen invoices come out wrong") == []


def test_the_screen_says_so_too(old, amos):
    make_large(old)
    with Terminal(amos.work, *amos.endpoint) as term:
        term.see("Upgrading your saved sessions")
