import asyncio
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.evidence.capture import capture
from amos_tui.evidence.indexing import catch_up
from amos_tui.evidence.search import Query, best, browse
from amos_tui.schema.errors import UsageError
from amos_tui.schema.outcomes import Outcome
from amos_tui.store import blobs, evidence_index, evidence_search
from amos_tui.store.events import END
from amos_tui.store.evidence import Scope
from amos_tui.store.words import match_expression
from amos_tui.workbench.features import evidence as feature
from tests.support.records import keep, typed

TEXTS = [
    "PostgreSQL calls fsync on commit.",
    "Written in C++ and a little C#.",
    'The "read-only" flag is AND NOT set.',
    "see src/a/b.py:12 for foo_bar",
    "这是一个数据库错误。日本語のエラーです",
    "\x1b[31mFAILED\x1b[0m raise ValueError",
    '{"log": "first\\nsecond Überweisung"}',
    "fn main() -> u8 🎉",
    "plain c, only read, b.py and a",
]


async def found(bench, text, scope=None):
    batches = browse(bench.store, Query(text), scope or Scope())
    return [hit.record.number async for hits in batches for hit in hits]


async def test_what_people_type_is_found_and_is_never_syntax(bench):
    for text in TEXTS:
        await keep(bench, text, summary="x", tool="y")
    expected = {
        "fsync": [1], "FSY": [1], "commit postgres": [1], '"commit postgres"': [],
        "C++": [2], "c#": [2], '"read-only': [3], '"read-only"': [3], "AND NOT": [3], "a/b.py": [4],
        "bar": [4], "数据库": [5], "错": [5], "エラー": [5], "库数": [], "failed": [6], "error": [6],
        "second": [7], "überweisung": [7], "->": [8], "🎉": [8], "NEAR(a b)": [], "words:*": [], "\ud83d": [],
    }  # fmt: skip
    assert {query: await found(bench, query) for query in expected} == expected


async def test_a_term_inside_a_word_is_found_in_the_session(bench):
    await keep(bench, "the total is due")
    await keep(bench, "filler\n" * 5000 + "subtotal_cents = feedback")
    await keep(bench, "nothing", summary="cat grandtotal.py")
    own = Scope(sessions=(bench.session.id,))
    assert await found(bench, "total", own) == [1, 3, 2]
    assert await found(bench, "db", own) == [] and await found(bench, "total") == [1]
    assert "subtotal_cents" in await typed(bench, "/context evidence search total")
    hits, complete = await best(bench.store, Query("total"), own)
    assert complete and list(dict.fromkeys(hit.record.number for hit in hits)) == [1, 2]


@given(st.text(max_size=40))
def test_only_quoted_words_reach_the_index(text):
    for part in match_expression(Query(text).terms).split(" AND "):
        assert part.removesuffix("*")[1:-1].isalnum()


async def test_every_line_is_found_wherever_the_passages_are_cut(bench):
    lines = [f"row {n}: température {n * 7919 % 1000} 正常 {'padding ' * (n % 30)}end" for n in range(150)]
    await keep(bench, "\n".join(lines))
    await keep(bench, "\n".join(line.replace(":", " :") for line in lines))
    for line in lines[::3]:
        hits, complete = await best(bench.store, Query(line), Scope())
        assert complete
        assert hits[0].record.number == 1
        assert line in hits[0].passage


async def test_a_long_listing_and_a_long_search_miss_nothing(bench):
    for n in range(130):
        await keep(bench, f"common word {n}\n" * 600 * (n % 50 == 0) + f"common {n}", summary=f"step {n}")
    everything = list(range(130, 0, -1))
    assert await found(bench, "") == await found(bench, "common") == await found(bench, "step") == everything


async def test_filters_apply_to_listings_and_searches(bench):
    await keep(bench, "alpha one", tool="grep")
    await keep(bench, "alpha two", outcome=Outcome(status="failed"))
    await keep(bench, "alpha three", outcome=Outcome(status="timed_out", completion="unknown"))
    for query in ("", "alpha"):
        assert await found(bench, query, Scope(tool="grep")) == [1]
        assert await found(bench, query, Scope(outcome="failed")) == [2]
        assert await found(bench, query, Scope(outcome="outcome unknown")) == [3]
        assert await found(bench, query, Scope(sessions=("other",))) == []


async def test_records_are_indexed_in_the_background(open_bench, monkeypatch):
    monkeypatch.setattr(feature, "INDEX_AFTER_SECONDS", 0)
    bench = await open_bench()
    await keep(bench, "word " * 100_000)
    async with asyncio.timeout(20):
        while await bench.store.read(evidence_index.waiting):
            await asyncio.sleep(0.01)
    assert await bench.store.read(lambda db: db.execute("SELECT passages FROM indexed_blobs").fetchall()) == [
        (123,)
    ]


async def test_a_file_read_a_hundred_times_is_stored_and_indexed_once(bench, home):
    text = "".join(f"line {n} of the same file\n" for n in range(38_000))
    for _ in range(100):
        await keep(bench, text)
    assert await found(bench, "37999") == [100]
    assert sum(path.stat().st_size for path in home.rglob("*.db*")) < 12 * len(text)
    assert "1.1 MB is the content of 100 records" in await typed(bench, "/context evidence disk")


def test_a_huge_query_is_refused():
    with pytest.raises(UsageError, match="up to 2,000"):
        Query("x" * 2001)


async def test_a_search_reads_each_chunk_of_a_large_record_about_once(bench, monkeypatch):
    bodies = {name: b"needle\n" + name.encode() * 300_000 for name in "ab"}
    await bench.session.append(captures=[capture(bench.session, "bash", *named) for named in bodies.items()])
    await catch_up(bench.store)
    chunk, read = blobs.chunk, []
    monkeypatch.setattr(blobs, "chunk", lambda db, *place: read.append(place) or chunk(db, *place))
    scope = Scope(sessions=(bench.session.id,))
    page = await bench.store.read(evidence_search.in_content, ("eedl",), scope, END, 20, 1, inside=True)
    assert [hit.record.summary for hit in page.hits] == ["b", "a"] and len(read) == len(set(read)) == 20


async def test_a_line_across_two_chunks_is_found(bench):
    await keep(bench, "." * (blobs.CHUNK - 10) + " before the seam and after it")
    assert await found(bench, '"before the seam and after"') == [1]


async def test_text_inside_binary_output_is_found_from_any_session_and_noise_is_not_indexed(bench):
    noise = Random(1).randbytes(500_000)
    await keep(bench, noise[:9000] + "\0heron\0\1no such Überweisung\0".encode() + noise[9000:])
    assert await found(bench, "heron") == await found(bench, '"no such überweisung"') == [1]
    size = "SELECT sum(length(block)) FROM passages_0_data"
    assert await bench.store.read(lambda db: db.execute(size).fetchone()[0]) < len(noise) / 10
