import sqlite3
from contextlib import closing

import pytest

from amos_tui.schema.errors import StoreError
from amos_tui.ui.app import AmosApp
from tests.support.driving import send, until
from tests.support.screens import NARROW, screen_text


def text(path):
    path.write_text("hello")


def halved(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def newer(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO migrations VALUES ('9999_future')")


@pytest.mark.parametrize("damage", [text, halved, newer])
async def test_a_store_that_we_cannot_read_is_named_and_left_untouched(damage, open_bench, home):
    bench = await open_bench()
    await send(bench)
    await bench.__aexit__()
    damage(path := home / "amos.db")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=r"amos\.db .*untouched.*fresh store"):
        await open_bench(resume=True)
    assert path.read_bytes() == before


async def test_the_screen_offers_a_fresh_store_and_finds_it_again(launch, home):
    text(home / "amos.db")
    for offer in ("Start a fresh store", "Carry on in amos.fresh.db"):
        app = AmosApp(launch(resume=True))
        async with app.run_test(size=NARROW) as pilot:
            await until(lambda: offer in screen_text(app))  # noqa: B023
            await pilot.press("enter")
            await until(app.front.ready.is_set)
            await send(app.front.bench)
    assert app.front.bench.session.state.turn == 2 and (home / "amos.db").read_text() == "hello"


async def test_declining_a_fresh_store_quits_and_makes_none(launch, home):
    text(home / "amos.db")
    app = AmosApp(launch())
    async with app.run_test(size=NARROW) as pilot:
        await until(lambda: "Quit" in screen_text(app))
        await pilot.press("escape")
        await until(lambda: app.failure)
    assert "is damaged" in str(app.failure) and not (home / "amos.fresh.db").exists()


async def test_a_home_that_cannot_be_made_is_named(open_bench, work):
    (work / "file").touch()
    with pytest.raises(StoreError, match="set AMOS_HOME to a writable folder"):
        await open_bench(home=work / "file" / "home")


async def test_a_full_disk_refuses_the_prompt_and_the_session_goes_on_afterwards(bench, server):
    await send(bench)
    await bench.store.maintain(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall())
    with pytest.raises(StoreError, match="Free some disk space"):
        await send(bench, "word " * 50_000)
    await bench.store.maintain(lambda db: db.execute("PRAGMA max_page_count = 1000000").fetchall())
    assert (await send(bench, "again")).status == "done" and len(server.requests) == 2
