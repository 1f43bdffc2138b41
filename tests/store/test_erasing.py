"""A removal leaves no trace in the file, though it rewrites only a part of it."""

import sqlite3
from contextlib import closing
from hashlib import sha256
from random import Random

import pytest

from amos_tui.evidence import removal
from amos_tui.evidence.capture import capture
from amos_tui.evidence.indexing import catch_up
from amos_tui.evidence.search import Query, browse
from amos_tui.schema.changes import FileChange, StepChange, Version
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.schema.outcomes import Outcome
from amos_tui.session import copies
from amos_tui.session.journal import Session
from amos_tui.session.opening import new_info
from amos_tui.session.queries import search_sessions
from amos_tui.store import (
    compacting,
    erasing,
    evidence,
    evidence_index,
    evidence_search,
    file_changes,
    requests,
    said,
    session_copies,
    texts,
)
from amos_tui.store.database import Store
from amos_tui.store.evidence import Scope
from tests.support.driving import logged, send
from tests.support.model_server import call
from tests.support.records import files_holding, keep, typed

SESSIONS = 24


@pytest.fixture(autouse=True)
def small_shards_and_no_compacting(monkeypatch):
    monkeypatch.setattr(compacting, "LEAST_WASTE", 2**60)
    monkeypatch.setattr(said, "INDEX", said.INDEX._replace(shard_bytes=30_000))
    for name, size in (("PASSAGES", 100_000), ("TITLES", 20_000)):
        for module in (evidence_index, evidence_search):
            monkeypatch.setattr(module, name, getattr(evidence_index, name)._replace(shard_bytes=size))


def mark(number):
    """A word of one session's. It starts like no other, since an index stores a shared start only once."""
    return f"{chr(ord('a') + number)}qzx{sha256(bytes([number])).hexdigest()[:8]}"


async def interleaved(bench, rng, sessions, steps):
    """Sessions that take turns to write rows of many sizes, so that each page holds rows of several."""
    for _ in range(steps):
        number, session = rng.choice(list(sessions.items()))

        def text(most=150, number=number):
            return " ".join(f"{mark(number)} w{rng.randrange(9999)}" for _ in range(rng.randint(1, most)))

        made = capture(session, "bash", text(4), text(), arguments=text(30))
        change = FileChange(path=text(2), before=None, after=Version(content=text().encode()))
        await session.append(
            UserSaid(text=text()),
            captures=[made],
        )
        changes = [StepChange(seq=session.state.seq, change=change)]
        await bench.store.write(file_changes.insert, session.id, changes, lambda *_: False)
        await session.save_partial_reply(text(40))
        await session.update_info(title=text(5))
        earlier = rng.randint(1, made.record.number)
        await bench.store.write(evidence.set_outcome, session.id, earlier, Outcome(detail=text(20)))
        session._checkpointed = -1000 if rng.random() < 0.2 else session.state.seq
        await session.checkpoint()
    await catch_up(bench.store)


async def found(bench, word):
    return [hit.record async for hits in browse(bench.store, Query(word), Scope()) for hit in hits]


async def test_sessions_that_share_pages_and_shards_go_one_by_one_without_a_trace(bench, home, monkeypatch):
    monkeypatch.setattr(texts, "SHORTEST_COMPRESSED", 2**60)  # so that even a scrap of a row would be seen
    rng, store = Random(1), bench.store
    sessions = {n: Session(store, new_info("/w"), bench.secrets) for n in range(SESSIONS)}
    await interleaved(bench, rng, sessions, 400)
    assert len(await store.read(said.INDEX.newest_first)) > 5
    for number in rng.sample(range(SESSIONS), SESSIONS - 1):
        if len(sessions) == SESSIONS // 2:
            await store.maintain(compacting.compact)
        assert files_holding(home, mark(number))
        (gone := sessions.pop(number)).lock.release()
        assert await copies.delete(store, gone.id, with_evidence=True)
        assert files_holding(home, mark(number)[1:]) == []
        other, kept = rng.choice(list(sessions.items()))
        assert len(await found(bench, mark(other))) == kept.last_evidence
        assert [info.id for info, text in await search_sessions(store, mark(other), None, 9) if text] == [
            kept.id
        ]
        await interleaved(bench, rng, sessions, 5)
    assert await store.read(lambda db: db.execute("PRAGMA integrity_check").fetchall()) == [("ok",)]


async def test_a_purge_leaves_no_scrap_of_what_was_compressed(bench, server, home, work):
    rng = Random(0)
    for number in range(12):
        (work / f"{number}.txt").write_text(f"{rng.randbytes(rng.randint(200, 3000)).hex()}\n")
    server.say(*(call("read_file", file_path=f"{number}.txt") for number in range(12)), "Read.")
    await send(bench)

    def bodies(db):
        return {body for (body,) in db.execute("SELECT body FROM texts WHERE length(body) > 200")}

    for number in rng.sample(range(1, 13), 12):
        before = await bench.store.read(bodies)
        await typed(bench, f"/context evidence purge e{number} --yes")
        erased, file = before - await bench.store.read(bodies), (home / "amos.db").read_bytes()
        assert erased and not any(body[-40:] in file or body[100:140] in file for body in erased)
        assert files_holding(home, (work / f"{number - 1}.txt").read_text()[:30]) == []


async def test_a_removal_writes_no_more_in_a_store_ten_times_as_large(bench, monkeypatch):
    monkeypatch.setattr(erasing, "empty_log", lambda db: db.execute("PRAGMA wal_checkpoint").fetchone()[1])
    rng, pages = Random(0), []
    for records in (100, 900):
        await keep(bench, rng.randbytes(9).hex())
        record = (await bench.store.read(evidence.recent, bench.session.id, 1))[0]
        other = Session(bench.store, new_info("/w"), bench.secrets)
        await other.append(
            captures=[capture(other, "bash", "", rng.randbytes(4000).hex()) for _ in range(records)]
        )
        other.lock.release()
        await catch_up(bench.store)
        await bench.store.maintain(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())
        pages.append(await removal.purge(bench.session, record))
    assert 0 < pages[1] < 2 * pages[0]


async def test_the_store_shrinks_once_much_of_it_is_empty(bench, home, monkeypatch):
    monkeypatch.setattr(compacting, "LEAST_WASTE", 2**18)
    rng, other = Random(0), Session(bench.store, new_info("/w"), bench.secrets)
    await other.append(captures=[capture(other, "bash", "", rng.randbytes(1000)) for _ in range(2000)])
    assert removal.size_on_disk(bench.store) > 2e6
    await copies.delete(bench.store, other.id, with_evidence=True)
    assert removal.size_on_disk(bench.store) < 5e5


async def test_the_next_launch_finishes_a_removal_that_a_crash_cut_short(bench, home):
    await bench.session.append(UserSaid(text="Hello."))

    def first_half(db):
        session_copies.delete(db, bench.session.id, True)
        erasing.rewrite_later(db, erasing.ALWAYS_REWRITTEN)

    await bench.store.write(first_half)
    assert files_holding(home, "Hello.")
    await (await Store.open(home / "amos.db")).close()
    assert not files_holding(home, "Hello.") and not await bench.store.read(erasing.is_unfinished)


async def test_what_was_compressed_against_a_session_outlives_it(bench, server, work):
    (work / "a.txt").write_text(text := "".join(f"line {n} of the inheritance\n" for n in range(100)))
    server.say(call("read_file", file_path="a.txt"), text)
    await send(bench)
    await send(bench)
    based = "SELECT count(*) FROM blobs WHERE base"
    assert await bench.store.read(lambda db: db.execute(based).fetchone()[0]) == 3
    parent = bench.session.id
    await typed(bench, "/session fork")
    await typed(bench, f"/session delete {parent} keep-evidence --yes")
    assert b"line 99 of" in await bench.store.read(evidence.content, parent, 1)
    manifest = (await logged(bench, RequestSent))[-1].manifest
    wire = await bench.store.read(requests.rebuild, bench.session.id, manifest)
    assert len(wire.body) == manifest.size and wire.body.count(b"line 99 of") == 2


async def test_every_table_of_a_session_is_erased_in_one_of_the_two_ways(bench):
    """A new table with a session's text must keep it in `texts`, or be rewritten when the session goes."""
    with closing(sqlite3.connect(bench.store.path)) as db:
        query = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = 'session'"
        tables = {name for (name,) in db.execute(query)}
    in_texts = {"events", "checkpoints", "evidence", "request_parts"}
    assert tables - in_texts - set(erasing.ALWAYS_REWRITTEN) == {
        *("file_changes", "learnt_credentials"),  # rewritten if the session had rows there
        "runtime_links",  # outlives its session
    }


def test_the_dictionary_never_changes():
    assert sha256(texts.DICTIONARY).hexdigest()[:16] == "e8bc00749aa1975f"
