"""Bytes flipped in the files that AMOS writes and reads again."""

import gzip
import io
import zipfile
from contextlib import suppress
from random import Random

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.errors import AmosError
from amos_tui.store import bundle, sessions, tasks
from amos_tui.store.database import Store
from amos_tui.wiring import new_workbench
from tests.fuzz import seeds
from tests.store.test_released import STORES
from tests.support.driving import send

FILES = 15


def flipped(data, rng, times):
    data = bytearray(data)
    filled = [place for place, byte in enumerate(data) if byte]
    for place in rng.sample(filled, min(times, len(filled))):
        data[place] = rng.choice([rng.randrange(256), data[place] ^ 1])
    return bytes(data)


def with_flipped_member(whole, rng):
    """Its checksums are right."""
    with zipfile.ZipFile(io.BytesIO(whole)) as source, zipfile.ZipFile(out := io.BytesIO(), "w") as target:
        chosen = rng.choice(source.namelist()[:4])
        for name in source.namelist():
            target.writestr(name, flipped(source.read(name), rng, name == chosen))
    return out.getvalue()


async def look_around(bench):
    for line in (
        "/session list",
        "/context evidence e1",
        "/context request",
        "/rewind",
        "/context task",
        "/spend",
    ):
        with suppress(AmosError):
            await execute(bench, line)
    await send(bench)


@pytest.fixture
async def stored(fenced, server, monkeypatch):
    """A store's bytes, one of its sessions, and that session as a file: the same on every run, as seeds need."""
    whole = gzip.decompress(STORES[0].read_bytes())
    store = await Store.in_memory(whole[:18] + b"\1\1" + whole[20:])  # a WAL store cannot open in memory
    (info,) = (info for info in await store.read(sessions.recent) if info.title == "original")
    with monkeypatch.context() as frozen:
        frozen.setattr(zipfile.time, "localtime", lambda *_: (2027, 1, 1, 0, 0, 0))
        await store.read(
            bundle.write, info, await store.read(tasks.current, info.id), file := io.BytesIO(), bytes
        )
    await store.close()
    yield whole, info.id, file.getvalue()
    server.rejections.clear()  # a flipped id is beyond our knowing


@pytest.mark.parametrize("seed", seeds(1))
async def test_a_damaged_session_file_is_refused_or_works(seed, stored, bench, work):
    rng, whole, opened = Random(seed), stored[2], 0
    for damaged in [
        whole,
        *(rng.choice([flipped(whole, rng, 2), with_flipped_member(whole, rng)]) for _ in range(FILES)),
    ]:
        (work / "in.amos").write_bytes(damaged)
        with suppress(AmosError):
            await execute(bench, "/import in.amos")
            opened += 1
            await look_around(bench)
    assert 0 < opened <= FILES


@pytest.mark.parametrize("seed", seeds(1))
async def test_a_damaged_store_is_named_or_works(seed, stored, home, launch, user):
    rng, (whole, session, _) = Random(seed), stored
    for number in range(FILES):
        (copy := home / f"copy{number}").mkdir()
        (copy / "amos.db").write_bytes(flipped(whole, rng, rng.choice([1, 3, 10])))
        try:
            async with new_workbench(launch(home=copy, session=session, attach_here=True), user) as bench:
                await look_around(bench)
        except AmosError as error:
            assert "permissions" not in str(error)
