import pytest
from msgspec.structs import replace

from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.window import WindowEdited
from tests.context.support import data_of, next_request, read_logs, text_of, turns
from tests.support.driving import logged

LOOKS = "overview budget breakdown memory history cache strategy policy items preview requests request changes switch"


def messages(bench):
    return [item.message for item in bench.session.state.window.items.values()]


async def test_looking_calls_no_model_and_changes_nothing(bench, server):
    await turns(bench, server, 3)
    before = (len(server.requests), bench.session.state.seq)
    for look in LOOKS.split():
        assert await text_of(bench, f"/ctx {look}")
    assert (len(server.requests), bench.session.state.seq) == before
    total = (await data_of(bench, "/context"))["used"]
    assert sum((await data_of(bench, "/context breakdown"))["rows"].values()) == total
    assert sum(row["tokens"] for row in await data_of(bench, "/context items")) == total


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("drop e99", "no item e99"),
        ("restore e1", "in the window whole"),
        ("undo", "no compaction or edit"),
        ("request 9", "from 1 to 3"),
        ("summary new", "no summary"),
        ("compact everything", "Usage"),
        ("strategy best", "The strategies are"),
        ("strategy context-compaction", "follows a policy"),
        ("policy auto native", "cannot condense"),
        ("policy auto", "Usage"),
        ("switch instructions off", "cannot be switched"),
        ("history 0", "from 1 to 1,000"),
    ],
)
async def test_a_wrong_command_says_why(bench, server, line, problem):
    await turns(bench, server, 1)
    with pytest.raises(UsageError, match=problem):
        await text_of(bench, f"/context {line}")


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_past_bodies_are_exact_and_a_broken_prefix_is_located(open_bench, server, api):
    bench = await open_bench(api=api, base_url=server.url.removesuffix("/v1" * (api == "messages")))
    await turns(bench, server, 2)
    assert (await data_of(bench, "/context changes"))["prefix_held"]
    await text_of(bench, "/context drop e2")
    await next_request(bench, server)
    for number, request in enumerate(server.requests, 1):
        assert (await text_of(bench, f"/context request {number}")).encode() == request.body
    changes = await text_of(bench, "/context changes")
    place = next(n for n, message in enumerate(server.requests[-1].messages, 1) if "[dropped" in str(message))
    assert f"broke at message {place} of" in changes and "And now?" in changes


async def test_any_item_can_be_dropped_and_restored(bench, server):
    await turns(bench, server, 1)
    whole = messages(bench)
    for item_id in list(bench.session.state.window.items):
        await text_of(bench, f"/context drop {item_id}")
        assert messages(bench)[: len(whole)] != whole
        await next_request(bench, server)
        await text_of(bench, f"/context restore {item_id}")
        assert messages(bench)[: len(whole)] == whole
        await text_of(bench, "/context undo")
        await text_of(bench, "/context undo")
        assert messages(bench)[: len(whole)] == whole


async def test_a_preview_tells_what_compaction_does_and_undo_reverses_it(bench, server):
    await turns(bench, server, 4)
    await text_of(bench, "/context pin e3")
    whole = messages(bench)
    previewed = {row["item"] for row in await data_of(bench, "/context preview")}
    report = await data_of(bench, "/compact")
    edit = (await logged(bench, WindowEdited))[-1]
    assert previewed == {*edit.removed, *(item.id for item in edit.put)}
    assert report["status"] == "compacted" and report["after"] < report["before"] / 2
    sent = await next_request(bench, server)
    assert "mark2x30" in sent and "mark0x30" not in sent and "Task number 0." in sent
    await text_of(bench, "/context undo")
    assert messages(bench)[:-2] == whole
    live = bench.session.state.window
    assert (await bench.session.state_before(2**40)).window == live


async def test_a_list_of_receipts_is_restored_to_its_steps(bench, server):
    await turns(bench, server, 3)
    await text_of(bench, "/context compact")
    await text_of(bench, "/context restore e2")
    sent = await next_request(bench, server)
    assert "mark0x30" in sent and "mark1x30" in sent and "mark2x30" not in sent
    await text_of(bench, "/context compact")
    assert "mark0x30" in await next_request(bench, server)
    assert await text_of(bench, "/context unpin all") == "Released 4 items."
    await text_of(bench, "/context compact")
    assert "mark0x30" not in await next_request(bench, server)


async def test_an_undone_fold_is_not_redone_by_the_next_request(open_bench, server):
    bench = await open_bench()
    await read_logs(bench, server, range(48))
    await read_logs(bench, server, range(48, 60), "That is done. Now for a new task: read the later logs.")
    assert await logged(bench, WindowEdited)
    await text_of(bench, "/context undo")
    await bench.__aexit__()
    bench = await open_bench(resume=True)
    assert "mark0x30" in await next_request(bench, server)
    assert "mark0x30" not in await next_request(bench, server)


async def test_a_tool_source_is_listed_with_its_cost_and_switched_off_and_on(bench, server, monkeypatch):
    tools = bench.all_tools()
    remote = replace(tools["glob"], name="remote_search", source="mcp:docs")
    monkeypatch.setattr(bench, "all_tools", lambda: tools | {remote.name: remote})
    assert (
        next(row for row in await data_of(bench, "/context items") if row["item"] == "mcp:docs")["tokens"]
        > 20
    )
    await text_of(bench, "/context switch mcp:docs off")
    assert "remote_search" not in await next_request(bench, server)
    await text_of(bench, "/context switch mcp:docs on")
    assert "remote_search" in await next_request(bench, server)
