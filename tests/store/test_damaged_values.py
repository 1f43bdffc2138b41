import pytest

from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.calls import Manifest
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.store import evidence, requests
from tests.support.tooling import use


async def test_a_damaged_digest_of_a_request_is_named(bench):
    manifest = Manifest(path="/chat", opening="0z", tip="", count=0, size=0)
    with pytest.raises(StoreError, match="request is damaged"):
        await bench.store.read(requests.rebuild, bench.session.id, manifest)


async def test_a_complaint_of_sqlite_that_quotes_damaged_bytes_is_named(bench):
    def complain(db):
        db.execute("SELECT json_extract('{}', CAST(x'e1e1' AS TEXT))").fetchall()

    with pytest.raises(StoreError, match="is damaged"):
        await bench.store.read(complain)


async def test_a_damaged_outcome_is_named(bench, server):
    await use(bench, server, "glob", pattern="*")
    await bench.store.write(lambda db: db.execute("UPDATE evidence SET completion = 'settmed'").rowcount)
    with pytest.raises(StoreError, match="outcome of e1 is damaged"):
        await bench.store.read(evidence.find, bench.session.id, 1)


async def test_an_event_that_would_not_read_back_is_never_stored(bench):
    with pytest.raises(StoreError):
        await bench.session.append(UserSaid(text="fine"), UserSaid(text=None))
    await bench.session.load()
    assert bench.session.state.seq == 0
