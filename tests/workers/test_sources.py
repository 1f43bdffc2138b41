import os
import time
from hashlib import sha256

import docx
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.addons.workers.gaps import NotReadyError
from amos_tui.addons.workers.sources.reading import CHUNK_BYTES, read_document
from amos_tui.addons.workers.sources.source import location_label
from amos_tui.documents.limits import DocumentError
from amos_tui.store import evidence
from tests.support.documents import pdf
from tests.workers.making import INVOICES, TABLE, citing, command, klypix, plan, run, source, supplied, write

SNAPSHOT = {"mode": "snapshot", "onStale": "warn"}


async def refused(bench, server, path, **order):
    with pytest.raises(NotReadyError) as raised:
        await run(bench, path, **order)
    assert server.requests == [] and bench.session.state.seq == 0
    return [gap.code for gap in raised.value.gaps], str(raised.value)


async def test_chunks_are_evidence_and_the_receipt_traces_each_citation(bench, server, work):
    (work / "a.csv").write_text(INVOICES)
    server.say(citing)
    result = await run(bench, write(work, sources=[source(cited=True)]), sources={"notes": "a.csv"})
    receipt, revision = result.receipt, sha256(INVOICES.encode()).hexdigest()
    assert (result.status, receipt["status"], receipt["metadata"]["outcomeStatus"]) == (
        "done",
        "succeeded",
        "succeeded",
    )
    assert await bench.store.read(evidence.content, bench.session.id, 1) == INVOICES.encode()
    cited = receipt["citations"][0]
    assert (cited["chunkId"], cited["revision"], cited["locationLabel"]) == ("e1", revision, "sheet a A2:C3")
    assert receipt["reads"][0]["revision"]["id"] == revision and receipt["reads"][0]["chunkCount"] == 1
    assert receipt["output"]["contentHash"] == sha256(result.text.encode()).hexdigest()
    assert str(work) not in server.requests[0].text + str(receipt) and "A-1" not in str(receipt)


async def test_every_gap_is_listed_before_any_model_call(bench, server, work):
    (work / "a.csv").write_text("amount,number\n1,2\n")
    sources = [
        source("absent"),
        source("gone"),
        source("typed", accepts={"extensions": [".pdf"]}),
        source("folder", "folder"),
        source("shaped", structure={"required": ["Columns: NUMBER, due_date"]}),
        source("written", access={"capabilities": ["read", "write"]}, approval={"write": "on-bind"}),
        source("online", "provider"),
        source("optional", required=False),
    ]
    bound = dict.fromkeys(["typed", "folder", "shaped", "written"], "a.csv") | {"gone": "b.csv"}
    path = write(work, sources=sources, parameters=[TABLE])
    codes, text = await refused(
        bench, server, path, sources=bound, parameters={"invoices": "a.csv", "typo": "1"}
    )
    assert codes == [
        *("unknown_name", "parameter_invalid", "missing_binding", "binding_not_ready", "type_mismatch"),
        *("kind_mismatch", "structure_missing", "capability_missing", "adapter_unavailable"),
    ]
    assert text.count("lacks due_date in") == 2


async def test_a_changed_snapshot_is_stale_even_under_warn_until_it_is_bound_again(bench, server, work):
    (work / "a.txt").write_text("one")
    path = write(work, sources=[source(freshness=SNAPSHOT)])
    await command(bench, "/agent bind checker.agent notes a.txt")
    (work / "a.txt").write_text("two")
    assert (await refused(bench, server, path))[0] == ["snapshot_changed"]
    await command(bench, "/agent bind checker.agent notes a.txt")
    await run(bench, path)
    assert supplied(server.requests[0])[0]["content"] == "two"


async def test_an_old_source_fails_or_warns(bench, server, work):
    (work / "a.txt").write_text("one")
    os.utime(work / "a.txt", (0, time.time() - 7200))
    aged = SNAPSHOT | {"maxAgeSeconds": 3600}
    path = write(work, sources=[source(freshness=aged | {"onStale": "fail"})])
    assert (await refused(bench, server, path, sources={"notes": "a.txt"}))[0] == ["source_stale"]
    lenient = await plan(bench, write(work, sources=[source(freshness=aged)]), sources={"notes": "a.txt"})
    assert lenient.ready and [gap.code for gap in lenient.gaps] == ["source_stale"]


async def test_a_binding_serves_neither_a_copy_elsewhere_nor_a_version_with_new_tools(bench, server, work):
    (work / "a.txt").write_text("one")
    write(work, sources=[source()])
    await command(bench, "/agent bind checker.agent notes a.txt")
    assert (await refused(bench, server, write(work, sources=[source()], file="copy.agent")))[0] == [
        "missing_binding"
    ]
    assert (await refused(bench, server, write(work, ["fetch_url"], sources=[source()])))[0] == [
        "binding_not_ready"
    ]


async def test_a_folder_follows_changes_and_leaves_out_what_is_private(bench, server, work):
    (docs := work / "docs" / "node_modules").mkdir(parents=True)
    docs, files = docs.parent, {f"{n:02}.md": f"Filler {n}" for n in range(14)}
    files |= {
        "z.md": "The invoices of Müller are late",
        ".env": "x=1",
        "k.pem": "key",
        "node_modules/x.md": "x",
    }
    for name, text in files.items():
        (docs / name).write_text(text)
    (docs / "logo.png").write_bytes(b"\x89PNG\0")
    (work / "outside.md").write_text("invoice")
    (docs / "link.md").symlink_to(work / "outside.md")
    path = write(work, sources=[source(kind="folder")])
    await run(bench, path, 'Which invoice? "muller" AND (a-b', sources={"notes": "docs"})
    contents = [item["content"] for item in supplied(server.requests[0])]
    assert contents == [*(f"Filler {n}" for n in range(14)), files["z.md"]]
    (docs / "z.md").unlink()
    (docs / "00.md").write_text("A new invoice")
    await run(bench, path, "invoice", sources={"notes": "docs"})
    contents = [item["content"] for item in supplied(server.requests[1])]
    assert (contents[0], len(contents)) == ("A new invoice", 14)


async def test_evidence_fits_a_small_window_and_each_required_source_has_a_place(open_bench, server, work):
    for name in "ab":
        (work / f"{name}.txt").write_text(f"{name} line of several words\n" * 9000)
    bench = await open_bench(context_window=3000)
    result = await run(
        bench, write(work, sources=[source("a"), source("b")]), sources={"a": "a.txt", "b": "b.txt"}
    )
    assert result.status == "done"
    assert [(item["content"][0], item["truncated"]) for item in supplied(server.requests[0])] == [
        ("a", True),
        ("b", True),
    ]


async def test_unbinding_forgets_the_indexed_text_and_secrets_never_enter_it(bench, work):
    bench.secrets.add("KEY", "sk-very-secret-value")
    (work / "a.txt").write_text("zebra sk-very-secret-value")
    write(work, sources=[source()])

    def indexed(db):
        return db.execute(
            "SELECT content FROM source_chunks WHERE id IN (SELECT rowid FROM source_words('zebra'))"
        ).fetchall()

    await command(bench, "/agent bind checker.agent notes a.txt")
    assert await bench.store.read(indexed) == [("zebra [masked:KEY]",)]
    await command(bench, "/agent unbind checker.agent notes")
    assert await bench.store.read(indexed) == []


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + INVOICES.replace("\n", "\r\n"),
        INVOICES.replace(",", ";"),
        "sep=;\n" + INVOICES.replace(",", ";"),
        INVOICES.replace(",", "\t").replace("\n", "\t\n\n"),
        INVOICES.replace(",", " , "),
    ],
)
def test_a_csv_saved_another_way_reads_the_same(saved):
    document = read_document(saved.encode(), "a.CSV")
    assert (document.structure, document.chunks[0][1]) == (["Columns: number, amount, due_date"], INVOICES)


def test_a_workbook_with_a_title_and_margins_has_the_same_columns(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.title = "Q3"
    for row in (
        [],
        [None, "Invoices", "2030"],
        [],
        *([None, *line.split(",")] for line in INVOICES.splitlines()),
    ):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    document = read_document((tmp_path / "a.xlsx").read_bytes(), "a.xlsx")
    assert document.structure == ['Sheet "Q3" columns: number, amount, due_date']
    assert document.chunks == [
        ({"kind": "sheet", "sheet": "Q3", "range": "B5:D6"}, f"Sheet: Q3\nInvoices,2030\n{INVOICES}")
    ]


def test_long_tables_repeat_their_header_and_word_has_sections(tmp_path):
    chunks = read_document((INVOICES + "A-3,1,2030-01-01\n" * 3000).encode(), "a.csv").chunks
    assert len(chunks) > 1 and all(text.startswith("number,") for _, text in chunks)
    assert sum(text.count("A-3") for _, text in chunks) == 3000
    (word := docx.Document()).add_heading("Terms")
    word.save(tmp_path / "a.docx")
    assert read_document((tmp_path / "a.docx").read_bytes(), "a.docx").structure == ["Section: Terms"]


def test_a_snapshot_gives_only_the_cards_that_still_hold():
    items = {
        "txt_aa": "The launch happens Monday morning in Berlin",
        "txt_bb": "Budget: ten\u202e",
        "txt_cc": "Budget: twelve",
        "txt_dd": "An old idea",
        "txt_ee": "Coffee is free",
        "txt_ff": "CORRECTION: the launch happens Friday morning in Berlin",
        "box": {"type": "container", "title": "ARCHIVE"},
    }
    links = [
        {"from": "txt_bb", "to": {"id": "txt_cc"}, "type": "link", "label": "Superseded_By"},
        {"source": "txt_ee", "target": "txt_cc"},
        {"from": "txt_ee", "to": "txt_dd"},
    ]
    chunks = read_document(klypix(items, links, {"txt_dd": {"parentId": "box"}}), "a.klypix").chunks
    assert [location["key"] for location, _ in chunks] == ["txt_cc", "txt_ff", "txt_ee"]
    assert chunks[2][1] == "KLYPIX_CARD_ID: txt_ee\nCoffee is free\nRelationships: relates to txt_cc"


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (klypix({"a": "x"}) + b"\0", "trailing bytes"),
        (b"\0" + klypix({"a": "x"}), "stray bytes"),
        (b"\0" * 6_000_000, "over 5 MiB"),
        (klypix({"a": "x"}, extra={"assets/thumbs/a.png": "0" * 1_000_000}), "expands too far"),
        (klypix({"a": "x"}, extra={"notes.txt": ""}), "has no place"),
        (klypix({"a": "x"}, extra={"other/": None}), "has no place"),
        (klypix({"a": "x"}, extra={"items/": "a folder with content"}), "expands too far"),
        (klypix({"a": "x"}, extra={"assets/thumbs/a.png": ""}), "counts are wrong"),
        (klypix({"a": {"type": "image"}}), "item type"),
        (klypix({"a": " "}), "no card is left"),
        (klypix({"a": "x"}, [{"from": "a", "to": "b"}]), "leads to no item"),
        (
            klypix(
                {"a": "x", "b": "y"}, [{"from": a, "to": b, "type": "closed by"} for a, b in ("ab", "ba")]
            ),
            "cycle",
        ),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_bad_snapshot_is_refused_with_its_cause(data, said):
    with pytest.raises(DocumentError, match=said):
        read_document(data, "a.klypix")


async def test_a_snapshot_grounds_a_run(bench, server, work):
    (work / "a.klypix").write_bytes(klypix({"aa": "Coffee is free", "bb": "Tea costs two"}))
    server.say(citing)
    result = await run(
        bench, write(work, sources=[source(kind="klypix")]), "tea", sources={"notes": "a.klypix"}
    )
    assert result.receipt["citations"][0]["locationLabel"] == "record klypix.cards/aa"


def test_a_pdf_is_cited_by_page_however_long():
    chunks = read_document(pdf(*(f"Text {n}" for n in range(1, 21))), "a.pdf").chunks
    assert [place for place, _ in chunks] == [{"kind": "page", "page": n} for n in range(1, 21)]


@given(
    st.lists(
        st.sampled_from(["word ", "\n", "\n\n", "返金。", "é" * 900, "x" * 2000, "A line.\n" * 60]),
        max_size=30,
    )
)
def test_chunks_are_small_lose_nothing_and_know_their_lines(parts):
    text = "start " + "".join(parts)
    chunks, lines = read_document(text.encode(), "a.txt").chunks, text.splitlines(keepends=True)
    assert "".join("".join(part for _, part in chunks).split()) == "".join(text.split())
    for place, part in chunks:
        assert len(part) <= CHUNK_BYTES and part in "".join(lines[place["lineStart"] - 1 : place["lineEnd"]])


def test_a_snapshot_may_list_its_folders_and_its_deleted_cards_are_not_read():
    folders = [
        "items/",
        "items/aa/",
        "assets/",
        "assets/images/",
        "assets/images/ab/",
        "graveyard/",
        "graveyard/zz/",
    ]
    deleted = {
        "graveyard.json": {"entries": {}},
        "graveyard/zz/txt_zz.json": {"type": "text", "content": "Gone"},
    }
    data = klypix({"txt_aa": "Kept"}, extra=dict.fromkeys(folders) | deleted)
    assert [text for _, text in read_document(data, "a.klypix").chunks] == ["KLYPIX_CARD_ID: txt_aa\nKept"]


@pytest.mark.parametrize(
    ("location", "label"),
    [
        ({"kind": "sheet", "sheet": "Q3"}, "sheet Q3"),
        ({"kind": "section", "index": 2}, "section 2"),
        ({"kind": "path", "path": "a.md", "lineStart": 1}, "path a.md:1"),
        ({"kind": "record", "key": "k"}, "record k"),
        ({"kind": "time", "startSeconds": 5, "endSeconds": 9}, "time 5-9s"),
        ({}, ""),
    ],
)
def test_a_location_drops_the_parts_that_it_lacks(location, label):
    assert location_label(location) == label


async def test_a_json_source_is_held_to_its_schema(bench, work):
    path = write(
        work, sources=[source(structure={"required": ["Top-level keys: b"], "schema": {"required": ["a"]}})]
    )
    for text, codes in (('{"a": 1, "b": 2}', []), ('{"b": 2}', ["structure_missing"])):
        (work / "a.json").write_text(text)
        assert [gap.code for gap in (await plan(bench, path, sources={"notes": "a.json"})).gaps] == codes
