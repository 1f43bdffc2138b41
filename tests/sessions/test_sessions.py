import zipfile

import pytest

from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.schema.errors import SessionBusyError, UsageError
from amos_tui.schema.events.calls import RequestSent
from amos_tui.store import evidence, requests
from tests.support.driving import logged, send
from tests.support.model_server import Say
from tests.support.tooling import use


async def test_a_session_is_found_by_a_word_that_was_said_in_it(bench, server):
    server.say("Zebras have stripes.")
    await send(bench, "tell me")
    first = bench.session.id
    await execute(bench, "/session new")
    await send(bench, "something else")
    for query, expected in (
        ("zebra", [first]),
        ('"stripes', [first]),
        ("C++ AND (", []),
        (first[:5], [first]),
    ):
        assert [row["id"] for row in (await execute(bench, f"/session list {query}")).data] == expected
    await execute(bench, f"/session load {first[:6]}")
    await send(bench)
    assert "Zebras" in server.requests[-1].text and "something else" not in server.requests[-1].text


async def test_a_fork_outlives_its_parent_with_its_pins_and_evidence(bench, server, work):
    (work / "f").write_text("kept text")
    await use(bench, server, "read_file", file_path="f")
    await execute(bench, "/pin Don't touch it")
    parent = bench.session.id
    await execute(bench, "/fork")
    await execute(bench, f"/session delete {parent} purge-evidence --yes")
    assert b"kept text" in await bench.store.read(evidence.content, bench.session.id, 1)
    await send(bench)
    assert "kept text" in server.requests[-1].text and "Don't touch it" in server.requests[-1].text
    assert len((await execute(bench, "/session list Done")).data) == 1


async def test_a_session_open_elsewhere_is_read_only_until_forked(open_bench):
    first = await open_bench()
    await send(first)
    second = await open_bench(resume=True)
    for refused in (
        lambda: send(second),
        lambda: execute(second, f"/session delete {first.session.id} --yes"),
    ):
        with pytest.raises(SessionBusyError):
            await refused()
    await execute(second, "/fork")
    assert (await send(second)).status == "done" and first.session.state.turn == 1


async def test_a_session_works_in_its_own_folder_until_it_is_moved(open_bench, server, work, tmp_path):
    first = await open_bench()
    await send(first)
    await first.__aexit__()
    (other := tmp_path / "other").mkdir()
    resumed = await open_bench(workspace=other, session=first.session.id, mode="edit")
    await use(resumed, server, "write_file", file_path="probe", content="")
    await resumed.__aexit__()
    assert (work / "probe").exists()
    work.rename(tmp_path / "moved")
    with pytest.raises(UsageError, match="--attach-here"):
        await open_bench(workspace=other, session=first.session.id)
    assert (
        await open_bench(workspace=other, session=first.session.id, attach_here=True)
    ).workspace.root == other


async def test_rewind_restores_our_edits_and_never_the_users(open_bench, server, work, user):
    bench = await open_bench(mode="auto")
    (work / "a").write_bytes(b"caf\xe9 one\r\n")
    (work / "b").write_text("one\n")
    await send(bench, "the kept prompt")
    await use(bench, server, "edit_file", file_path="a", old_string="one", new_string="two")
    await use(bench, server, "edit_file", file_path="b", old_string="one", new_string="two")
    await use(bench, server, "write_file", file_path="new", content="x\n")
    await use(bench, server, "bash", command="touch outside-effect")
    await execute(bench, "/pin a newer pin")
    (work / "b").write_text("two\nmine\n")
    assert "--- /dev/null\n+++ b/new" in as_text(await execute(bench, "/diff"))
    user.answers.append("Conversation and files")
    await execute(bench, "/rewind 4")
    for shown in (
        "new (will be deleted)",
        "b (other edits in it stay)",
        "touch outside-effect",
        "a newer pin",
    ):
        assert shown in user.questions[0].detail
    assert (work / "a").read_bytes() == b"caf\xe9 one\r\n" and (work / "b").read_text() == "one\nmine\n"
    assert sorted(path.name for path in work.iterdir()) == ["a", "b"] and bench.session.state.spend.calls == 9
    await send(bench, "another way")
    sent = server.requests[-1]
    assert "the kept prompt" in sent.text and "a newer pin" in sent.text and "outside-effect" not in sent.text
    assert [option.label for option in (await execute(bench, "/rewind")).options] == [
        "another way",
        "the kept prompt",
    ]


async def test_rewind_goes_back_across_a_compaction(open_bench, server, work):
    bench = await open_bench(context_window=8192)
    (work / "f").write_text("some text here\n" * 300)
    await use(bench, server, "read_file", file_path="f", offset=1)
    before = dict(bench.session.state.window.items)
    for offset in range(2, 8):
        await use(bench, server, "read_file", file_path="f", offset=offset)
    assert not before.items() <= bench.session.state.window.items.items()
    await execute(bench, "/rewind 6 conversation --yes")
    assert bench.session.state.window.items == before
    assert (await send(bench)).status == "done"


async def test_markdown_lists_sources_and_holds_nothing_active(bench, server, work):
    (work / "f").write_text("x")
    await use(bench, server, "read_file", file_path="f")
    server.say(Say("See [e1] and [e9]. <script>x</script> ![a](http://x/y) `<b>`\n```html\n<i>open"))
    await send(bench, "# not a <heading>")
    await execute(bench, "/export out.md")
    text = (work / "out.md").read_text()
    assert "\\<script>" in text and "\\![a]" in text and "`<b>`" in text and "<i>open\n```" in text
    assert "**[e1]** read\\_file ` f `" in text and "**[e9]** There is no such record" in text
    with pytest.raises(UsageError, match="exists already"):
        await execute(bench, "/export out.md")


async def test_an_exported_session_opens_whole_in_another_store(open_bench, server, work, tmp_path):
    bench = await open_bench()
    (work / "f").write_text("the evidence")
    await execute(bench, "/pin hold this")
    await use(bench, server, "read_file", file_path="f")
    await execute(bench, "/export run.amos")
    other = await open_bench(home=tmp_path / "laptop")
    await execute(other, "/import run.amos")
    assert other.session.state.window == bench.session.state.window
    assert other.session.task.pinned == bench.session.task.pinned
    assert b"the evidence" in await other.store.read(evidence.content, other.session.id, 1)
    manifest = (await logged(other, RequestSent))[-1].manifest
    assert (await other.store.read(requests.rebuild, other.session.id, manifest)).body == server.requests[
        -1
    ].body
    assert (await send(other)).status == "done"


async def test_a_broken_session_file_imports_nothing(bench, work):
    await send(bench)
    await execute(bench, "/export run.amos")
    (work / "cut.amos").write_bytes((work / "run.amos").read_bytes()[:-40])
    with zipfile.ZipFile(work / "run.amos") as whole, zipfile.ZipFile(work / "part.amos", "w") as part:
        part.writestr("session.json", whole.read("session.json"))
        part.writestr("events.jsonl", b'[0, "user_said", 1, {"text": 5}]\n')
    for name in ("cut.amos", "part.amos", "missing.amos"):
        with pytest.raises(UsageError, match=name):
            await execute(bench, f"/import {name}")
    assert len((await execute(bench, "/session list")).data) == 1
