"""Workers, routines and KLYPIX snapshots with a member spoilt are read, or refused with a reason."""

import io
import json
import tomllib
import zipfile
from contextlib import suppress
from random import Random

import pytest
import tomlkit

from amos_tui.addons.workers.sources.klypix import read_snapshot
from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import AmosError
from tests.fuzz import seeds
from tests.fuzz.test_streams import STRANGE, places
from tests.workers import making

FILES = 100
SHAPES = [
    True,
    0,
    -1,
    2**40,
    1.5,
    "",
    "x",
    "{{result.x}}",
    "{{",
    "a.b",
    "[/]",
    [],
    ["x"],
    [[]],
    [{}],
    {},
    {"a": 1},
]


def spoilt(document, rng, values):
    document = json.loads(json.dumps(document))
    for _ in range(rng.randint(1, 2)):
        everywhere = list(places(document))
        (holder, key), (other, its_key) = rng.choice(everywhere), rng.choice(everywhere)
        holder[key] = json.loads(json.dumps(rng.choice([other[its_key], rng.choice(values)])))
        if rng.random() < 0.2:
            del holder[key]
    return document


async def accepted(bench, line):
    try:
        return bool(as_text(await execute(bench, line)))
    except AmosError as error:
        assert str(error)
        return False


@pytest.mark.parametrize("seed", seeds(1))
async def test_spoilt_workers(seed, fenced, bench, work):
    rng, outcomes = Random(seed), set()
    whole = [json.loads(path.read_text()) for path in sorted(shipped("data", "workers").glob("*.agent"))]
    checks = making.evaluation(making.check("c", "citation"))
    whole += [
        making.definition(**making.with_capsule()),
        making.definition(parameters=[making.TABLE], evaluation=checks),
    ]
    for _ in range(FILES):
        (work / "w.agent").write_text(json.dumps(spoilt(rng.choice(whole), rng, STRANGE)))
        outcomes.add(await accepted(bench, "/agent check w.agent"))
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", seeds(1))
async def test_spoilt_routines(seed, fenced, bench, work):
    rng, outcomes = Random(seed), set()
    whole = [tomllib.loads(path.read_text()) for path in sorted(shipped("data", "routines").glob("*.toml"))]
    for _ in range(FILES):
        (work / "r.toml").write_text(tomlkit.dumps(spoilt(rng.choice(whole), rng, SHAPES)))
        outcomes.add(await accepted(bench, "/routine check r.toml"))
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", seeds(1))
def test_spoilt_snapshots(seed):
    rng, read = Random(seed), 0
    items = {"txt_aa": "First", "txt_bb": "Second", "cc": {"type": "container", "title": "Part"}}
    links = [{"fromId": "txt_aa", "toId": "txt_bb", "relationship": "supersedes", "label": "x"}]
    whole = making.klypix(items, links, {"txt_aa": {"parentId": "cc", "x": 1}})
    with zipfile.ZipFile(io.BytesIO(whole)) as archive:
        entries = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    for _ in range(FILES):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in spoilt(entries, rng, STRANGE).items():
                archive.writestr(name, json.dumps(content))
        flipped = bytearray(whole)
        flipped[rng.randrange(len(whole))] = rng.randrange(256)
        for data in (packed.getvalue(), bytes(flipped)):
            with suppress(AmosError):
                read += bool(read_snapshot(data, "brain.klypix"))
    assert 0 < read < 2 * FILES
