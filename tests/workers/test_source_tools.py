"""Listing, searching, reading and querying a bound source."""

import re

import openpyxl
import pytest

from amos_tui.addons.workers.sources.table_query import TableQuery, run_query
from amos_tui.addons.workers.sources.tables import as_table
from amos_tui.documents.spreadsheets import delimited_rows
from amos_tui.evidence.removal import purge
from amos_tui.schema.errors import ToolError
from amos_tui.store import evidence
from tests.support.driving import send
from tests.support.model_server import Say, call
from tests.support.records import readable_bytes
from tests.workers.making import (
    INVOICES,
    citing,
    contracts,
    folder,
    id_of,
    results,
    run,
    source,
    supplied,
    write,
)

SALES = (
    "region,amount,day\nNorth,0.1,2030-01-02\nsouth,5,2030-01-01\nnorth,0.2,2030-03-01\nEast,,2030-02-01\n"
)
SUM = {"op": "sum", "column": "amount"}


@pytest.fixture
async def small(open_bench, server, home):
    """A workbench whose runs begin with a chunk or two."""
    (home / "config.toml").write_text("[workers]\nsource_tokens = 100\n")
    server.otherwise = citing
    return await open_bench(context_window=16_000)


def documents(*capabilities, **members):
    return source("documents", "folder", access={"capabilities": list(capabilities)}, **members)


def said(server):
    return [message["content"] for message in server.requests[-1].messages if message["role"] == "tool"]


async def test_a_found_passage_is_cited_receipted_and_carried_forward(small, server, work):
    bound = folder(work, contracts(50) | {"legal/z.md": "Intro\n\nThe warranty lasts 24 months.\n"})
    server.say(
        call("source_search", query="warranties"), lambda r: f"24 [cite:{id_of(r, 'warranty lasts')}]."
    )
    result = await run(small, "ask-documents", "guarantee?", **bound)
    assert "warranty" not in server.requests[0].text and result.status == "done"
    assert re.fullmatch(r"Sources:\n- legal/z.md: \[e\d+\] lines 1-3", result.footnotes)
    assert result.receipt["reads"][0]["evidence"][-1]["artifact"]["relativePath"] == "legal/z.md"
    await send(small, "Shorter")
    assert any("warranty" in item["content"] for item in supplied(server.requests[-1]))


async def test_paging_reaches_every_file_and_every_line(small, server, work):
    lines = [f"Line {n} of the long one.\n" for n in range(1, 901)]
    bound, seen = folder(work, contracts(400) | {"long.txt": "".join(lines)}), []

    def paging(tool, key, **arguments):
        def reply(request):
            last = request.messages[-1]
            seen.append(last["content"])
            more = re.search(rf"{key}=(\d+)\]$", last["content"])
            if last["role"] == "tool" and not more:
                return citing(request)
            return call(tool, **arguments, **({key: int(more[1])} if more else {}))

        return reply

    for server.otherwise in (
        paging("source_list", "offset"),
        paging("source_read", "chunk", file="long.txt"),
    ):
        assert (await run(small, "ask-documents", **bound)).status == "done"
    text = "\n".join(seen) + "\n"
    assert len(seen) > 6 and all(text.count(part) == 1 for part in [*contracts(400), *lines])


async def test_reading_starts_at_a_line_and_takes_a_name_with_one_meaning(small, server, work):
    files = {"a/Long.txt": "".join(f"Line {n}.\n" for n in range(1, 2001)), "a/x.md": "One", "b/x.md": "Two"}
    calls = [("source_read", {"file": name, "line": 1500}) for name in ("long.txt", "x.md", "b/x.md")]
    calls += [("source_search", {"query": "one two", "path": "b"}), ("source_list", {"path": "*.MD"})]
    server.say(Say(calls=calls))
    await run(small, "ask-documents", **folder(work, files))
    long, ambiguous, short, searched, listed = said(server)
    assert "Line 1500." in long and "Line 1000." not in long
    assert "a/x.md or b/x.md" in ambiguous and "ends before that" in short
    assert "Two" in searched and "One" not in searched and "2 files" in listed


@pytest.mark.parametrize("name", ["../outside.md", "{work}/outside.md", ".env", "link.md"])
async def test_only_indexed_files_can_be_read(small, server, work, name):
    bound = folder(work, {"a.md": "A", "t.csv": INVOICES, ".env": "quokka"})
    (work / "outside.md").write_text("quokka")
    (work / "docs/link.md").symlink_to(work / "outside.md")
    server.say(
        Say(calls=[(tool, {"file": name.format(work=work)}) for tool in ("source_read", "source_query")])
    )
    await run(small, "ask-documents", **bound)
    assert (
        all("There is no file" in text for text in said(server)) and "quokka" not in server.requests[-1].text
    )


@pytest.mark.parametrize(
    ("capabilities", "offered"),
    [
        (["cite"], []),
        (["search"], ["source_search"]),
        (["list", "cite"], ["source_list"]),
        (["read"], ["source_read", "source_query"]),
    ],
)
async def test_a_tool_needs_its_capability(small, server, work, capabilities, offered):
    await run(small, write(work, sources=[documents(*capabilities)]), **folder(work, {"t.csv": INVOICES}))
    assert [name for name in server.requests[0].tool_names if name.startswith("source_")] == offered


async def test_one_sources_capability_does_not_open_another(small, server, work):
    folder(work, {"a.md": "A"}, "open"), folder(work, {"named.md": "B"})
    server.say(Say(calls=[("source_list", {"source": "documents"}), ("source_read", {"file": "name.md"})]))
    sources = [documents("read"), source("open", "folder", access={"capabilities": ["list"]})]
    await run(
        small, write(work, ["source_list"], sources=sources), sources={"documents": "docs", "open": "open"}
    )
    listed, read = said(server)
    assert "one that allows source_list: open" in listed and "named.md" not in read


async def test_a_source_that_asks_at_every_action_asks_at_each_call(small, server, work, user):
    user.answers = ["Yes", "No", "Yes"]
    server.say(Say(calls=[("source_read", {"file": "z.md"})] * 2))
    path = write(work, sources=[documents("read", approval={"read": "every-action"})])
    result = await run(small, path, **folder(work, contracts(9) | {"z.md": "quokka"}))
    assert ["quokka" in text for text in said(server)] == [False, True]
    assert [entry["decision"] for entry in result.receipt["approvals"]] == [
        "approved",
        "rejected",
        "approved",
    ]


async def test_a_passage_that_a_tool_fetched_is_masked_and_can_be_purged(small, server, work, home):
    small.secrets.add("KEY", "sk-very-secret-value")
    bound = folder(
        work,
        contracts(9)
        | {"z.md": "The code is quokkaword, and nothing else.", "t.csv": "a,b\n1,sk-very-secret-value\n"},
    )
    probe = {"where": [{"column": "b", "op": "contains", "value": "sk-very"}]}
    server.say(Say(calls=[("source_read", {"file": "z.md"}), ("source_query", probe), ("source_query", {})]))
    await run(small, "ask-documents", "supplier1", **bound)
    assert "0 of 1 row" in said(server)[1] and "secret-value" not in server.requests[-1].text
    number = int(id_of(server.requests[-1], "quokkaword")[1:])
    assert await purge(small.session, await small.store.read(evidence.find, small.session.id, number))
    assert not [file for file in home.rglob("*") if file.is_file() and b"quokkaword" in readable_bytes(file)]


async def test_a_query_covers_rows_that_no_request_could_hold_and_is_cited(small, server, work):
    rows = "".join(f"R{n % 3};{n},50\r\n" for n in range(20_000))
    bound = folder(work, {"sales.csv": "\ufeffSales 2030\r\n\r\nRegion;Amount\r\n" + rows})
    query = call("source_query", group_by=["region"], totals=[SUM, {"op": "count"}], sort="sum(amount)")
    server.say(query, lambda request: f"R1 leads [cite:{id_of(request, 'rows match')}].")
    result = await run(small, "ask-documents", **bound)
    assert (
        "Region,sum(amount),count\nR2,66660000.00,6666\nR0,66666666.50,6667\nR1,66673333.50,6667"
        in said(server)[0]
    )
    assert result.status == "done" and "sales.csv: [e" in result.footnotes


async def test_a_workbook_is_queried_by_sheet_and_never_after_it_has_changed(small, server, work):
    (book := openpyxl.Workbook()).active.append(["a", "b"])
    for row in (["n", "amount"], ["x", 2], ["y", 3]):
        (book["Q3"] if "Q3" in book else book.create_sheet("Q3")).append(row)
    bound = folder(work, {"a.md": "A"})
    book.save(work / "docs/b.xlsx")

    def after_a_change(request):
        book["Q3"].append(["z", 4]), book.save(work / "docs/b.xlsx")
        return call("source_query", sheet="Q3")

    server.say(call("source_query"), call("source_query", sheet="q3", totals=[SUM]), after_a_change)
    await run(small, "ask-documents", **bound)
    unnamed, total, changed = said(server)
    assert "one of: Sheet, Q3" in unnamed and "sum(amount)\n5" in total and "has changed" in changed


async def test_a_source_tool_arms_the_gate(open_bench, server, work):
    server.say(call("shell.execute", command="touch a"))
    gated = {"guardrails": {"sideEffectGate": "refuse"}}
    path = write(work, ["shell.execute"], blueprint=gated, sources=[documents("read")])
    await run(await open_bench(mode="auto"), path, **folder(work, {"a.md": "A"}))
    assert "side-effect gate" in results(server)[0] and not (work / "a").exists()


def queried(text, **query):
    return run_query(as_table(delimited_rows(text, "t")), TableQuery(**query))[2]


def test_rows_are_filtered_grouped_totalled_and_sorted_exactly():
    assert queried(SALES, group_by=["Region"], totals=[SUM]) == [
        ["North", "0.3"],
        ["south", "5"],
        ["East", ""],
    ]
    totals = [{"op": op, "column": "amount"} for op in ("count", "avg", "max")] + [
        {"op": "min", "column": "day"}
    ]
    assert queried(SALES, totals=totals) == [["3", "1.76666666667", "5", "2030-01-01"]]
    assert queried(SALES, sort="amount", descending=True, columns=["amount"]) == [
        ["3", "5"],
        ["4", "0.2"],
        ["2", "0.1"],
        ["5", ""],
    ]
    where = [
        {"column": "day", "op": "gte", "value": "2030-01-02"},
        {"column": "region", "op": "eq", "value": "NORTH"},
    ]
    assert queried(SALES, where=where, totals=[{"op": "count"}]) == [["2"]]


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["1,200.50", "3"], "1203.50"),
        (["1.200,50", "1.200"], "2400.50"),
        (["$1,200", "-$0.50"], "1199.50 $"),
        (["1 200,5 €", "2 €"], "1202.5 €"),
        (["1e3", "-.5"], "999.5"),
        (["(7.10)", "−1", "2-", "１２"], "1.90"),
        (["1,200", "3"], None),
        (["1.200", "950"], None),
        (["1.200", "0.5"], "1.700"),
        (["1,5", "1.5"], "3.0"),
        (["$1", "€1"], None),
        (["1", "n/a"], None),
        (["01/02/2030"], None),
    ],
)
def test_a_sum_takes_numbers_as_people_write_them_and_refuses_two_meanings(cells, total):
    text = "name;amount\n" + "".join(f"x;{cell}\n" for cell in cells)
    if total:
        assert queried(text, totals=[SUM]) == [[total]]
    else:
        with pytest.raises(ToolError, match=r"Row \d has"):
            queried(text, totals=[SUM])


def test_the_decimal_mark_settles_what_a_column_leaves_open():
    assert [queried("a;amount\nx;1,200", totals=[SUM], decimal_mark=mark) for mark in ".,"] == [
        [["1200"]],
        [["1.200"]],
    ]


def test_a_date_is_read_only_if_its_column_shows_which_number_is_the_day():
    february = {"where": [{"column": "day", "op": "gte", "value": "2030-02-01"}], "columns": ["n"]}
    assert queried("n,day\na,01/02/2030\nb,25/01/2030", **february) == [["2", "a"]]
    assert queried("n,day\na,01/02/2030\nb,2/25/2030", **february) == [["3", "b"]]
    with pytest.raises(ToolError, match="Row 2 has '01/02/2030'"):
        queried("n,day\na,01/02/2030\nb,03/01/2030", **february)


@pytest.mark.parametrize("grouping", [{"group_by": "REGION"}, {"groupBy": ["region"]}])
async def test_a_query_is_taken_in_any_case_and_without_its_lists(small, server, work, grouping):
    bound = folder(work, {"sales.csv": "Region,Amount\nNorth,1\nnorth,2\nSouth,9\n"})
    where = {"column": "amount", "op": "LT", "value": 5}
    server.say(call("source_query", totals=[{"op": "SUM", "column": "Amount"}], where=where, **grouping))
    await run(small, "ask-documents", **bound)
    assert "Region,sum(Amount)\nNorth,3\n" in said(server)[0]
